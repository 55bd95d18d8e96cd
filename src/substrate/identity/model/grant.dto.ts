import { IsArray, IsInt, IsString, Min } from 'class-validator';
import { Nested, Optional } from '../../admin/validation.js';
import { SpendCapsDto } from './spend-caps.dto.js';

/** The limits that a client and a federated caller may both have. */
export class GrantDto {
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
