import { expect, test } from 'vitest';
import { gauge, registry } from '../../src/platform/telemetry/metrics.js';
import { deployForTest } from '../support/suites.mjs';

test('a gauge whose reading throws is left out of a scrape, and the others stay', async () => {
  gauge('broken', 'Throws', () => {
    throw new Error('No reading');
  });
  gauge('sound', 'Does not', () => 7);
  expect((await registry.metrics()).match(/^legation_.*/gm)).toEqual(['legation_sound 7']);
});

test('a forgotten rejection that cannot be turned into text is logged, and the server goes on', async () => {
  const careless = () => {
    void Promise.reject(Object.create(null));
    return 'done';
  };
  const { server } = await deployForTest({ tenants: { acme: { agents: { careless } } } });
  await server.admin('POST', '/acme/sessions', { agent: 'careless', message: 'go' });
  await expect.poll(() => server.log, { timeout: 5000 }).toContain('a promise was rejected, and nothing awaited it');
  expect((await server.request('GET', '/health/ready')).status).toBe(200);
});
