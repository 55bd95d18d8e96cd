import { CommandBus, Query, QueryBus, QueryHandler } from '@nestjs/cqrs';
import { Refusal } from '../../../platform/refusal.js';
import { FindAgent } from '../../../substrate/agents/queries/find-agent.js';
import { RecordRefusal } from '../../../substrate/audit/commands/record-refusal.js';
import type { TenantPrincipal } from '../../../substrate/identity/model/principal.js';
import { type Admission, type AgentAddress, holdsSkillsOf } from '../model/admission.js';

/** The second half of the prologue: the agent that the caller has addressed, if it may use it. */
export class AdmitCaller extends Query<Admission> {
  constructor(
    readonly principal: TenantPrincipal,
    readonly address: AgentAddress | undefined,
  ) {
    super();
  }
}

@QueryHandler(AdmitCaller)
export class AdmitCallerHandler {
  constructor(
    private readonly queries: QueryBus,
    private readonly commands: CommandBus,
  ) {}

  async execute({ principal, address }: AdmitCaller): Promise<Admission> {
    // The address only routes: the lookup takes the tenant from the principal.
    const isOwn = address?.tenant === principal.tenant.name;
    const agent = isOwn ? await this.queries.execute(new FindAgent(principal.tenant.id, address.agent)) : null;
    if (agent?.spec.served && holdsSkillsOf(principal, agent)) return { principal, agent };

    const refusal = agent?.spec.served
      ? new Refusal('forbidden', "The client's skills do not include every skill of this agent")
      : new Refusal('not_found', 'There is no such agent');
    await this.commands.execute(new RecordRefusal(principal, refusal));
    throw refusal;
  }
}
