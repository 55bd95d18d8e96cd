import fc from 'fast-check';
import { expect, it } from 'vitest';
import { deployForTest, onPostgres } from '../support/suites.mjs';

const HOUR_MS = 3_600_000;

onPostgres('usage between any two times', () => {
  it('is the sum of the entries between them, day by day', async () => {
    const deployment = await deployForTest({ tenants: { acme: {} } });
    const start = Math.floor(Date.now() / HOUR_MS - 72) * HOUR_MS;
    const instants = Array.from({ length: 25 }, (_, step) => start + step * 3 * HOUR_MS);
    const dimensions = `(SELECT id FROM tenants), (SELECT id FROM tenants), 'partner', 'agent', 'model', ''`;
    await deployment.sql(
      `WITH spent AS (SELECT at FROM unnest($1::timestamptz[]) AS at),
       entered AS (INSERT INTO usage_entries SELECT at, ${dimensions}, 0, 1, 0, 0, 0, 0, 0 FROM spent)
       INSERT INTO usage_days SELECT (at AT TIME ZONE 'UTC')::date AS day, gen_random_uuid(), ${dimensions}, 0, count(*), 0, 0, 0, 0, 0
       FROM spent GROUP BY day`,
      [instants.map((instant) => new Date(instant))],
    );

    const iso = (instant) => new Date(instant).toISOString();
    const instant = fc.integer({ min: -24, max: 100 }).map((hours) => start + hours * HOUR_MS);
    await fc.assert(
      fc.asyncProperty(instant, instant, async (...ends) => {
        const [from, to] = ends.sort((a, b) => a - b);
        const expected = {};
        for (const day of instants.filter((at) => at >= from && at < to).map((at) => iso(at).slice(0, 10)))
          expected[day] = (expected[day] ?? 0) + 1;
        const path = `/usage?tenant=acme&group_by=day&from=${iso(from)}&to=${iso(to)}`;
        const { body } = await deployment.server.request('GET', path, { token: deployment.env.LEGATION_ADMIN_TOKEN });
        expect(Object.fromEntries(body.groups.map(({ day, calls }) => [day, calls]))).toEqual(expected);
      }),
    );
  });
});
