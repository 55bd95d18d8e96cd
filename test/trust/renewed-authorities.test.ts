import 'reflect-metadata';
import { randomBytes } from 'node:crypto';
import { SubjectKeyIdentifierExtension, X509CertificateGenerator } from '@peculiar/x509';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ClientChain } from '../../src/platform/pki/client-chain.js';
import { deployForTest } from '../support/suites.mjs';
import { bundleOf, CertifiedCaller, TestCa, trustSettings } from '../support/pki.mjs';

const MINUTE_MS = 60_000;

function trusting(...roots) {
  const bundle = { roots };
  return { bundleOf: () => Promise.resolve(bundle) };
}

test('a client that was verified under a root which has since expired is let in under its successor', async () => {
  const root = await TestCa.root({ until: MINUTE_MS });
  const successor = await X509CertificateGenerator.createSelfSigned({
    name: root.certificate.subject,
    keys: root.keys,
    extensions: root.certificate.extensions,
    notAfter: new Date(Date.now() + 60 * MINUTE_MS),
  });
  const chain = new ClientChain([(await root.sign('spiffe://globex.example/tenant/sales')).certificate]);
  const alone = trusting(root.certificate);
  await chain.verifyInDate(alone);

  vi.setSystemTime(Date.now() + 2 * MINUTE_MS);
  onTestFinished(() => void vi.useRealTimers());
  await expect(chain.verifyInDate(alone)).rejects.toThrow('The certificate has an issuer that expired at');
  await expect(chain.verify(alone), 'what is already open goes on').resolves.toHaveLength(2);
  await expect(chain.verifyInDate(trusting(root.certificate, successor))).resolves.toBeUndefined();
});

test("the listeners get a new certificate when the operator's CA gets a new key under its old name", async () => {
  const deployment = await deployForTest({
    start: false,
    env: { ...(await trustSettings('acme.example')), LEGATION_CA_CERT: 'ca.pem', LEGATION_CA_KEY: 'ca.key' },
    tenants: { acme: {} },
  });
  const install = async () => {
    const ca = await TestCa.root({ extensions: [new SubjectKeyIdentifierExtension(randomBytes(20).toString('hex'))] });
    deployment.write('ca.pem', ca.cert);
    deployment.write('ca.key', ca.key);
    return ca;
  };
  await install();
  const server = await deployment.server.start();
  const renewed = await install();
  await expect.poll(() => bundleOf(server)).toBe(renewed.cert);

  // It shows no certificate, so any answer proves that it has verified the listener's.
  const stranger = await CertifiedCaller.of(server, 'acme/none');
  await expect.poll(async () => (await stranger.read('/pki/bundle.json')).status, { timeout: 10_000 }).toBe(401);
});
