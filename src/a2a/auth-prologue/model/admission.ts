import type { Agent } from '../../../substrate/agents/model/agent.entity.js';
import type { TenantPrincipal } from '../../../substrate/identity/model/principal.js';

/** A caller that has passed the prologue, and the served agent that it may use. */
export interface Admission {
  principal: TenantPrincipal;
  agent: Agent;
}

export interface AgentAddress {
  tenant: string;
  agent: string;
}

export function holdsSkillsOf({ skills }: TenantPrincipal, { spec }: Agent): boolean {
  return !skills || spec.skills.every(({ id }) => skills.includes(id));
}
