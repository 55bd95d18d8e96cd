import { ApiProperty } from '@nestjs/swagger';
import { ArrayMaxSize, IsArray, IsInt, IsString, MaxLength } from 'class-validator';
import { Optional } from '../../admin/validation.js';

export const MAX_BUNDLE_CHARS = 64 * 1024;

/** Either `pem`, or a bundle in SPIFFE's format as it stands. */
export class TrustBundleDto {
  /** The certificates of the domain's CAs. */
  @Optional()
  @MaxLength(MAX_BUNDLE_CHARS)
  @IsString()
  pem?: string;

  /** Those whose `use` is `x509-svid` count. */
  @ApiProperty({ required: false, type: [Object] })
  @Optional()
  @ArrayMaxSize(64)
  @IsArray()
  keys?: unknown[];

  @Optional()
  @IsInt()
  spiffe_sequence?: number;

  @Optional()
  @IsInt()
  spiffe_refresh_hint?: number;
}

export class RootDto {
  subject!: string;
  /** SHA-256 of the certificate, to compare with its owner's over another channel. */
  fingerprint!: string;
  expiresAt!: Date;
  /** For one of ours that has been replaced: when it leaves the bundle. */
  retiresAt?: Date;
}

export class TrustBundleShownDto {
  roots!: RootDto[];
}
