import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { startModelServer } from '../support/model-server.mjs';
import { ROOT } from '../support/server.mjs';
import { deployForTest } from '../support/suites.mjs';

const models = await startModelServer();
afterAll(models.close);
const verdict = { urgency: 'high', summary: 'The kettle leaks, and they want a new one' };

it.each([
  ['ollama', 'summaries', ['A kettle leaks.'], { text: expect.stringMatching(/^A kettle/) }, 0],
  ['hosted', 'triage', [JSON.stringify(verdict), '{"missing":[]}'], { data: verdict }, 0.009],
])('serves examples/%s.yaml', async (file, agent, turns, part, cost_usd) => {
  const { baseUrl } = models.script(...turns);
  const env = {
    PARTNER_SECRET: 'secret-of-acme.partner',
    ANTHROPIC_API_KEY: 'a-test-key',
    OLLAMA_URL: baseUrl,
    ANTHROPIC_URL: baseUrl,
  };
  const { server } = await deployForTest({ start: false, env });
  await server.start(['--config', join(ROOT, `examples/${file}.yaml`)]);
  const { artifacts, metadata } = await (await server.caller(agent)).send('My kettle leaks');
  expect([artifacts[0].parts[0], metadata.swarmkit.usage]).toMatchObject([part, { cost_usd }]);
});
