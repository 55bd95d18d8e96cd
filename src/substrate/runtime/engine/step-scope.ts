import { AsyncLocalStorage } from 'node:async_hooks';
import type { Trace } from '../../../platform/telemetry/trace.js';
import type { Tenure } from './tenure.js';

export interface StepScope {
  tenure: Tenure;
  op: number;
  trace: Trace;
  /** Numbers what the step makes, the same way on each attempt. */
  made: number;
}

const scopes = new AsyncLocalStorage<StepScope>();

export function inStep<T>(scope: StepScope, work: () => T): T {
  return scopes.run(scope, work);
}

/** A scope can leak into another session through a shared timer or socket, so it must be this tenure's. */
export function currentStep(tenure: Tenure): StepScope | undefined {
  const scope = scopes.getStore();
  return scope?.tenure === tenure ? scope : undefined;
}
