import { OUTSIDE } from './outside.mjs';

export const PEER_SECRET = 'test-only-peer-secret';
export const CRM_SECRET = 'test-only-crm-secret';
export const MODEL_SECRET = 'test-only-model-secret';

/** Nothing here throws, because a stack would put paths of the machine into the journal. */
async function desk(run) {
  const { text } = run.input;
  await run.step('look up', () => run.spend({ model: 'small', inputTokens: 100, outputTokens: 10, costUsd: 0.01 }));
  if (text === 'fail') return run.fail('No such order');
  if (text === 'partial') return run.partial('Half of it');
  if (text === 'ask') return `You said ${(await run.ask('Which terms?')).text}`;
  if (text === 'refund') return (await run.call('mcp:crm/refund', { order: 17 })).text;
  if (text === 'wait') return run.step('wait', async () => (await run.fetch(run.config.gate)).text());
  if (text === 'call slow') {
    // A call lasts a year at most, so in an older fixture it has timed out.
    const { status, text } = await run.call('a2a:globex', { message: 'slow' });
    return status === 'timeout' ? 'A slow quote' : text;
  }
  if (text.startsWith('call '))
    return (await run.call('a2a:globex', { message: text.slice(5) }, { budget: { maxCostUsd: 0.02 } })).text;

  run.progress('Writing');
  run.spend({ model: 'unpriced', inputTokens: 5, outputTokens: 5 });
  await run.emit('Tab\t, NUL \0, lone \ud800, ', { id: 'notes', name: 'Notes' });
  await run.emit("quote ' and snowman ☃", { id: 'notes', append: true, last: true });
  const turns = (await run.history()).length;
  return [{ data: { turns, left: run.budget.maxTurns } }, { bytes: new Uint8Array([0, 255]), filename: 'two.bin' }];
}

export async function edge(run) {
  const cost = { model: 'local', inputTokens: 7, outputTokens: 7, costUsd: 0.002 };
  await run.step('weigh', () => run.spend(cost));
  return run.input.text === 'ask' ? `The worker heard ${(await run.ask('How heavy?')).text}` : 'Weighed';
}

const scopes = ['tasks:write', 'tasks:read', 'runs:read'];

export const TENANTS = {
  acme: {
    spendCaps: { dailyUsd: 50, monthlyUsd: 500 },
    retentionDays: 36_500,
    issuers: { corp: { issuer: `${OUTSIDE}/issuer/`, audience: 'legation', jwksUrl: `${OUTSIDE}/issuer/keys` } },
    clients: {
      partner: { scopes },
      portal: { secret: undefined, external: { issuer: 'corp', id: 'portal-app' }, scopes },
    },
    credentials: {
      globex: { type: 'bearer', token: PEER_SECRET },
      crm: { type: 'header', name: 'X-API-Key', value: CRM_SECRET },
      model: { type: 'bearer', token: MODEL_SECRET },
      unused: {
        type: 'oauth2',
        tokenUrl: `${OUTSIDE}/token`,
        clientId: 'acme',
        clientSecret: 'test-only-oauth-secret',
      },
    },
    peers: { globex: { cardUrl: `${OUTSIDE}/peer/card`, credential: 'globex', timeoutMs: 365 * 86_400_000 } },
    mcpServers: { crm: { url: `${OUTSIDE}/mcp`, credential: 'crm' } },
    agents: {
      desk: {
        code: desk,
        tools: ['a2a:globex', { name: 'mcp:crm/refund', approval: true }],
        config: { gate: `${OUTSIDE}/gate` },
        budget: { maxTurns: 20 },
      },
      writer: {
        kind: 'model',
        instructions: 'Answer questions about orders.',
        tools: ['mcp:crm/find'],
        model: {
          provider: 'openai-compatible',
          baseUrl: `${OUTSIDE}/model`,
          name: 'some-model',
          credential: 'model',
          price: { inputPerMillionUsd: 3, outputPerMillionUsd: 15 },
        },
      },
      front: { kind: 'relay', peer: 'globex' },
      edge: { kind: 'worker' },
    },
  },
  initech: { agents: { edge: { kind: 'worker' } } },
};
