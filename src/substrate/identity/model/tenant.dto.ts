import { Nested, Optional } from '../../admin/validation.js';
import { SpendCapsDto } from './spend-caps.dto.js';

/** A tenant's own settings, which only the operator may change. */
export class TenantDto {
  @Optional()
  @Nested(SpendCapsDto)
  spendCaps?: SpendCapsDto;
}
