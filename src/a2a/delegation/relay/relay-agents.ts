import { Injectable } from '@nestjs/common';
import { NIL } from 'uuid';
import { invalidField } from '../../../platform/refusal.js';
import type { CallResult, CallStatus, Input, Reply } from '../../../sdk/index.js';
import type { Change } from '../../../substrate/admin/change.js';
import { type AgentKind, ProvidesAgents } from '../../../substrate/agents/model/agent-kind.js';
import type { AgentSpec, PublishedAgent } from '../../../substrate/agents/model/published-agent.js';
import type { AgentBody, Backstage } from '../../../substrate/runtime/model/backstage.js';
import { storeContent } from '../../../substrate/sessions/model/content.js';
import { PeerTools } from '../peer-tools.js';

const toolOf = ({ peer }: AgentSpec) => `a2a:${peer}`;

/** The caller is not told the peer's address, or what is wrong with our way to it. */
const OUR_TROUBLE: Partial<Record<CallStatus, string>> = {
  unreachable: 'is unreachable',
  auth_required: 'refused our credentials, or wants some that cannot be relayed',
  invalid_response: 'gave a reply that cannot be read',
  refused: 'cannot be called',
};

/** `kind: relay`: a peer, served as an agent of our own. */
@Injectable()
@ProvidesAgents('relay')
export class RelayAgents implements AgentKind {
  constructor(private readonly peers: PeerTools) {}

  async seal(change: Change, tenantId: string, spec: AgentSpec): Promise<AgentSpec> {
    if (await this.peers.exists(change, tenantId, spec.peer ?? '')) return spec;
    throw invalidField('peer', `there is no peer named ${spec.peer}`);
  }

  toolsOf(spec: AgentSpec): string[] {
    return [toolOf(spec)];
  }

  load({ spec }: PublishedAgent): Promise<AgentBody> {
    return Promise.resolve(async (run, backstage) => {
      const forward = ({ parts, metadata }: Input, taskId?: string) =>
        backstage.call(toolOf(spec), { message: parts, metadata, taskId }, { relayed: true });
      let result = await forward(run.input);
      while (result.status === 'input_required')
        result = await forward(await run.ask(result.parts.length > 0 ? result.parts : ''), result.taskId);
      return endingOf(result, backstage, spec);
    });
  }
}

function endingOf(
  { status, parts, taskId, reason = '' }: CallResult,
  backstage: Backstage,
  { peer = '' }: AgentSpec,
): Reply {
  const said = parts.length > 0 ? storeContent(parts) : undefined;
  if (status === 'canceled')
    return backstage.end({ type: 'session.canceled', data: { by: { id: NIL, kind: 'federated', name: peer } } });
  if (status === 'completed') {
    if (taskId === undefined) return backstage.end({ type: 'session.completed', data: { reply: true } }, parts);
    return backstage.end(
      { type: 'session.completed', data: { said } },
      backstage.session.artifacts.size === 0 ? parts : undefined,
    );
  }
  const trouble = OUR_TROUBLE[status];
  const told = trouble ? { reason: `The agent behind this one ${trouble}`, detail: reason } : { reason, said };
  return backstage.end({ type: 'session.failed', data: { code: 'relay_failed', ...told } });
}
