import { Injectable } from '@nestjs/common';
import type { Change } from '../admin/change.js';
import { ProvidesAgents, type AgentKind } from '../agents/model/agent-kind.js';
import type { AgentSpec } from '../agents/model/published-agent.js';
import type { AgentBody } from '../runtime/model/backstage.js';
import type { ToolGrant } from '../tools/model/tool-grant.js';

/** `kind: worker`: its code is on the workers that offer it. */
@Injectable()
@ProvidesAgents('worker')
export class WorkerAgents implements AgentKind {
  seal(_change: Change, _tenantId: string, spec: AgentSpec): Promise<AgentSpec> {
    return Promise.resolve(spec);
  }

  toolsOf({ tools }: AgentSpec): ToolGrant[] {
    return tools;
  }

  load(): Promise<AgentBody> {
    return Promise.reject(new Error('Only a worker can run this agent'));
  }
}
