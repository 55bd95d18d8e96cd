import { afterAll, describe, onTestFinished } from 'vitest';
import { Deployment } from './deployment.mjs';

/** For what the embedded database cannot show: a second connection or a second replica. */
export const onPostgres = describe.skipIf(!process.env.TEST_DATABASE_URL);

/** For suites that stop and start a cluster of their own. */
export const onOwnPostgres = describe.skipIf(!process.env.TEST_HAS_POSTGRES_BINARIES);

export async function deployForFile(options) {
  const deployment = await Deployment.create(options);
  afterAll(() => deployment.remove());
  return deployment;
}

export async function deployForTest(options) {
  const deployment = await Deployment.create(options);
  onTestFinished(() => deployment.remove());
  return deployment;
}
