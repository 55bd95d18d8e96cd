import type { AgentDto } from './agent.dto.js';

type Defaulted = 'skills' | 'tools' | 'credentials' | 'config' | 'served' | 'public' | 'deduplicate';

/** What was declared, with defaults filled in and the module named by its digest. */
export type AgentSpec = Omit<AgentDto, 'module'> & Required<Pick<AgentDto, Defaulted>> & { moduleDigest: string };

/** One immutable version. */
export interface PublishedAgent {
  tenantId: string;
  name: string;
  version: number;
  spec: AgentSpec;
}
