import { IsInt, IsNumber, Max, Min } from 'class-validator';
import { Optional } from '../../admin/validation.js';
import { MAX_USD } from './budget.js';

export class BudgetDto {
  @Optional()
  @Max(MAX_USD)
  @Min(0)
  @IsNumber({}, { message: 'must be a number' })
  maxCostUsd?: number;

  @Optional()
  @Min(0)
  @IsInt()
  maxTurns?: number;

  @Optional()
  @Min(0)
  @IsNumber({}, { message: 'must be a number' })
  maxWallClockMinutes?: number;
}
