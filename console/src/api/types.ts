// As much of the public API's replies as the console reads. /openapi.json describes the rest.

export interface Me {
  kind: 'operator' | 'client';
  name: string;
  tenant: string | null;
}

export interface Page<Item> {
  items: Item[];
  nextCursor: string | null;
  total?: number;
}

export interface Managed {
  id: string;
  managedBy: 'file' | 'api' | 'server';
  updatedAt: string;
}

export interface Agent extends Managed {
  kind: string;
  version: number;
  served?: boolean;
  public?: boolean;
  description?: string;
  peer?: string;
  model?: { provider: string; name: string };
  tools?: (string | { name: string })[];
  skills?: { id: string }[];
}

export type Probe =
  | { supported: false; detail: string }
  | {
      supported: true;
      name: string | null;
      description: string | null;
      url: string | null;
      streaming: boolean;
      skills: { id: string | null; name: string | null; description: string | null }[];
      interfaces: { binding: string; version: string }[];
      auth: string[];
      is_swarmkit: boolean;
      is_legation: boolean;
      runtime: string | null;
      returns_usage: boolean;
      returns_observability: boolean;
      honors_budget: boolean;
    };

export interface Peer extends Managed {
  cardUrl: string;
  credential?: string;
  trust?: { spiffeId?: string };
  lastProbe: (Probe & { probed_at: string }) | null;
}

export const STATES = [
  'queued',
  'running',
  'resuming',
  'parked',
  'asking',
  'awaiting_approval',
  'completed',
  'failed',
  'canceled',
  'refused',
] as const;

export interface Session {
  id: string;
  agent: string;
  agentVersion: number;
  caller: { id: string; kind: string; subject?: string };
  contextId: string;
  state: (typeof STATES)[number];
  acceptedAt: string;
  stateAt: string;
  status?: string;
  /** Only once it has ended. */
  outcome?: { code?: string; reason?: string; detail?: string; partial?: boolean };
  metered: Spend;
  reported: Spend;
  approvals?: { call: number; tool: string; request: unknown }[];
}

export interface Spend {
  inputTokens: number;
  outputTokens: number;
  costUsd: number | null;
}

export interface Part {
  text?: string;
  data?: unknown;
  base64?: string;
  url?: string;
  filename?: string;
  mediaType?: string;
}

export interface JournalEvent {
  seq: number;
  at: string;
  type: string;
  data: {
    goal?: { parts: Part[] };
    answer?: { parts: Part[] };
    question?: Part[];
    said?: Part[];
    parts?: Part[];
    id?: string;
    name?: string;
    text?: string;
    append?: boolean;
    tool?: string;
    reason?: string;
    cause?: string;
    model?: string;
    costNano?: number;
    inputTokens?: number;
    outputTokens?: number;
    result?: { status?: string } | null;
  };
}

export interface RunNode {
  run_id: string | null;
  agent?: string;
  peer?: string;
  state?: string;
  code?: string;
  reason?: string;
  opaque?: string;
  omitted?: number;
  started_at?: string;
  duration_ms?: number;
  metered?: { cost_usd: number };
  unpriced_calls?: number;
  claim?: { cost_usd: number; signed: boolean };
  children: RunNode[];
}

export interface RunTree extends RunNode {
  totals: { metered: { cost_usd: number }; unconfirmed: { cost_usd: number }; unpriced_calls?: number };
}

export type Grouping = 'agent' | 'client' | 'peer';

export interface UsageGroup extends Record<Grouping, string | null> {
  day: string;
  tasks: number;
  input_tokens: number;
  output_tokens: number;
  cost_usd: number | null;
  reported: { cost_usd: number };
}

export interface Usage {
  summary: { total_tasks: number; total_cost_usd: number | null; unpriced_calls: number };
  reported: { total_cost_usd: number };
  groups: UsageGroup[];
}
