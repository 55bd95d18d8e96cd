import { ApiProperty } from '@nestjs/swagger';
import { IsArray, IsIn, IsInt, IsString, Length, Min } from 'class-validator';
import { Nested, Optional } from '../../admin/validation.js';
import { type Scope, SCOPES } from './principal.js';
import { SpendCapsDto } from './spend-caps.dto.js';

export class ClientDto {
  /** Never read back. Left out, a new client is given one, shown once, and an existing client keeps its own. */
  @Optional()
  @Length(1, 1024)
  @IsString()
  secret?: string;

  @ApiProperty({ enum: Object.keys(SCOPES), isArray: true })
  @IsIn(Object.keys(SCOPES), { each: true })
  @IsArray()
  scopes!: Scope[];

  /** It may use only agents whose skills are all in this list. */
  @Optional()
  @IsString({ each: true })
  @IsArray()
  skills?: string[];

  /** On each replica. */
  @Optional()
  @Min(1)
  @IsInt()
  requestsPerMinute?: number;

  @Optional()
  @Nested(SpendCapsDto)
  spendCaps?: SpendCapsDto;
}
