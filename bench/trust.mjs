import { TASK_SCOPES } from '../test/support/deployment.mjs';
import { CertifiedCaller, issuedBy, trustSettings } from '../test/support/pki.mjs';
import { interleaved, sendMany } from './load.mjs';

export async function* trust({ deploy }) {
  const deployment = await deploy(await trustSettings('acme.example'));
  const { server } = deployment;
  const spiffeId = 'spiffe://acme.example/tenant/acme';
  await server.put('/acme/federatedCallers/own', { spiffeId, scopes: TASK_SCOPES, requestsPerMinute: 1e9 });
  await server.put('/acme/agents/edge', {
    kind: 'worker',
    served: true,
    description: 'Echoes',
    skills: [{ id: 'echo' }],
  });
  await deployment.addWorker({ 'acme/edge': (run) => run.input.text });
  const targets = {
    bearer: await server.caller('echo'),
    mutual: await CertifiedCaller.of(server, 'acme/echo', await issuedBy(server, spiffeId)),
    worker: await server.caller('edge'),
  };
  const { bearer, mutual, worker } = await interleaved(targets, 5, (target) =>
    sendMany(target, { connections: 64, seconds: 4 }),
  );
  const share = (rate) => `${Math.round(rate)} (${Math.round((100 * rate) / bearer)}%)`;
  yield `Echo tasks a second with a bearer token: ${Math.round(bearer)}; with mutual TLS: ${share(mutual)}; on a worker: ${share(worker)}`;
}
