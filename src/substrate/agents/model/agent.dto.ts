import { ApiProperty } from '@nestjs/swagger';
import {
  ArrayMaxSize,
  ArrayNotEmpty,
  IsArray,
  IsBoolean,
  IsIn,
  IsObject,
  IsString,
  Length,
  Matches,
} from 'class-validator';
import type { JsonObject } from '../../../sdk/index.js';
import { Nested, Optional } from '../../admin/validation.js';
import { BudgetDto } from '../../sessions/model/budget.dto.js';

const MEDIA_TYPE = /^([\w.+-]+\/([\w.+-]+|\*)|\*\/\*)$/;
const MEDIA_TYPE_RULE = { each: true, message: 'each item must be a media type, such as text/plain or image/*' };

export class SkillDto {
  @Length(1, 128)
  @IsString()
  id!: string;

  /** The id, unless given. */
  @Optional()
  @Length(1, 256)
  @IsString()
  name?: string;

  /** The agent's, unless given. */
  @Optional()
  @Length(1, 4096)
  @IsString()
  description?: string;

  /** The id alone, unless given. */
  @Optional()
  @Length(1, 128, { each: true })
  @ArrayMaxSize(64)
  @IsArray()
  tags?: string[];

  /** True keeps it off every card that can be read without a token. */
  @Optional()
  @IsBoolean()
  authenticatedOnly?: boolean;
}

export class AgentDto {
  @IsIn(['module'])
  kind!: 'module';

  /** JavaScript or TypeScript; absolute, or relative to the file. The admin API refuses it, and keeps the code it has. */
  @Optional()
  @Length(1, 4096)
  @IsString()
  module?: string;

  /** For the card. The id, unless given. */
  @Optional()
  @Length(1, 256)
  @IsString()
  name?: string;

  /** Required if it is served. */
  @Optional()
  @Length(1, 4096)
  @IsString()
  description?: string;

  /** At least one, if it is served. */
  @Optional()
  @ArrayMaxSize(128)
  @Nested(SkillDto)
  skills?: SkillDto[];

  /** What `run.call` may use, such as `a2a:globex`. */
  @Optional()
  @IsString({ each: true })
  @IsArray()
  tools?: string[];

  /** What `run.fetch` may use. */
  @Optional()
  @IsString({ each: true })
  @IsArray()
  credentials?: string[];

  /** `run.config`. It is stored as it is, so keep secrets in credentials. */
  @ApiProperty({ required: false, type: Object })
  @Optional()
  @IsObject()
  config?: JsonObject;

  /** Reachable over A2A. False unless given. */
  @Optional()
  @IsBoolean()
  served?: boolean;

  /** Its card needs no credentials; its tasks still do. False unless given. */
  @Optional()
  @IsBoolean()
  public?: boolean;

  @Optional()
  @Nested(BudgetDto)
  budget?: BudgetDto;

  /** A repeated message returns the first task. True unless given. */
  @Optional()
  @IsBoolean()
  deduplicate?: boolean;

  /** The media types it takes. Any, unless given. */
  @Optional()
  @Matches(MEDIA_TYPE, MEDIA_TYPE_RULE)
  @ArrayNotEmpty()
  @IsArray()
  inputModes?: string[];

  /** The media types that its card says it produces. */
  @Optional()
  @Matches(MEDIA_TYPE, MEDIA_TYPE_RULE)
  @ArrayNotEmpty()
  @IsArray()
  outputModes?: string[];
}

export class AgentShownDto {
  /** Rises with each change. A session keeps the version it began with. */
  version!: number;
  /** SHA-256 of the bundled module. */
  moduleDigest!: string;
}
