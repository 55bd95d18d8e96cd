import { Caller } from '../support/caller.mjs';
import { until } from '../support/net.mjs';
import { CertifiedCaller, TestCa } from '../support/pki.mjs';
import { edge } from './fixture-tenants.mjs';
import { OUTSIDE } from './outside.mjs';

export const DECADES_SECONDS = 60 * 365 * 86_400;

const PARTNER_ID = 'spiffe://globex.test/tenant/sales';

const notifying = (path) => ({
  taskPushNotificationConfig: { url: OUTSIDE + path, token: 'test-only-webhook-token' },
});

async function addIdentities(deployment) {
  const { server } = deployment;
  const lasting = { until: DECADES_SECONDS * 1000 };
  const root = await TestCa.root(lasting);
  const { cert, key } = await root.sign(PARTNER_ID, lasting);
  await server.operate('PUT', '/trust-bundles/globex.test', { pem: root.cert });
  await server.put('/acme/federatedCallers/globex', { spiffeId: PARTNER_ID, scopes: ['tasks:write', 'tasks:read'] });

  const { token } = await server.operate('POST', '/tenants/acme/tokens', { client: 'partner' });
  // The API gives ten years at most.
  await deployment.sql('UPDATE runtime_tokens SET expires_at = now() + make_interval(secs => $1)', [DECADES_SECONDS]);
  await server.operate('POST', '/enrollment-tokens', { tenants: ['initech'], description: 'Never used' });
  await server.operate('DELETE', '/workers/retired');
  await server.operate('POST', '/tenants/acme/peers/globex/probe');
  return { federated: { cert, key }, runtimeToken: token };
}

/** Leaves sessions in every state. Resolves to what a test needs, and `open` says how each of those goes on. */
export async function populate(deployment, issuer) {
  const { server } = deployment;
  const identities = await addIdentities(deployment);
  const [desk, writer, front, onWorker] = await Promise.all(
    ['desk', 'writer', 'front', 'edge'].map((agent) => server.caller(agent)),
  );
  const reach = async (state, started) => {
    const task = await started;
    await until(async () => (await server.session(task.id)).state === state, `a session to be ${state}`);
    return task;
  };
  const open = [];
  const leave = async (state, agent, started, goesOn) => {
    const { id } = await reach(state, started);
    open.push({ id, state, agent, ...goesOn });
    return id;
  };
  const hasEvent = (id, type) => until(async () => (await server.events(id, type)).length > 0, type);
  const approvalOf = async (id) => (await server.session(id)).approvals[0].call;

  const first = await reach('completed', desk.send('write', {}, notifying('/hook/done')));
  await desk.rpc('CreateTaskPushNotificationConfig', { taskId: first.id, id: 'late', url: `${OUTSIDE}/gone` });
  const erased = await reach('completed', desk.send('partial'));
  await server.operate('POST', '/tenants/acme/erasures', { contextId: erased.contextId });

  // So that chains and secrets are under keys of two generations.
  for (const purpose of ['journal', 'sealing', 'signatures'])
    await server.operate('POST', '/keys/rotate', { purpose, delaySeconds: 0 });
  await server.operate('POST', '/pki/rotate', {});

  await reach('completed', desk.send('write', { contextId: first.contextId }));
  await reach('failed', desk.send('fail', {}, notifying('/hook/pending')));
  await reach('refused', desk.send('write', { metadata: { swarmkit: { budget: { max_cost_usd: 0 } } } }));
  await reach('completed', desk.send('call quick'));
  await reach('completed', front.send('quick'));
  const user = await issuer.sign({ iss: `${OUTSIDE}/issuer/`, azp: 'portal-app', sub: 'ada', scope: 'tasks:write' });
  await reach('completed', new Caller(desk.url, user).send('partial'));
  await server.request('GET', '/usage', { token: await server.token('acme.other') });

  const denied = await reach('awaiting_approval', desk.start('refund'));
  await server.operate('POST', `/tenants/acme/sessions/${denied.id}/deny`, { call: await approvalOf(denied.id) });
  await reach('completed', denied);
  const calledOff = await reach('parked', desk.start('call unwanted'));
  await desk.cancel(calledOff.id);
  await hasEvent(calledOff.id, 'call.settled');
  const stopped = await desk.start('wait');
  await until(async () => (await server.events(stopped.id, 'step.started')).length === 2);
  await desk.cancel(stopped.id);
  await hasEvent(stopped.id, 'step.settled');

  await leave('asking', 'desk', desk.send('ask'), { answer: 'contract', output: 'You said contract' });
  const federated = await CertifiedCaller.of(server, 'acme/desk', identities.federated);
  const byPartner = { isFederated: true, answer: 'standard', output: 'You said standard' };
  await leave('asking', 'desk', federated.send('ask'), byPartner);
  await leave('asking', 'writer', writer.send('When does my order ship?'), { answer: 'Leeds', output: 'On Monday' });
  await leave('awaiting_approval', 'desk', desk.start('refund'), { output: 'Refunded' });
  await leave('parked', 'desk', desk.start('call slow'), { output: 'A slow quote' });

  const worker = await deployment.addWorker({ 'acme/edge': edge });
  await reach('completed', onWorker.send('weigh'));
  await leave('asking', 'edge', onWorker.send('ask'), { answer: 'heavy', output: 'The worker heard heavy' });
  const { id: taskId } = await reach('asking', onWorker.send('ask'));
  await worker.kill('SIGTERM');
  await leave('resuming', 'edge', onWorker.start('light', { taskId }), { output: 'The worker heard light' });
  await leave('queued', 'edge', onWorker.start('weigh'), { output: 'Weighed' });

  const running = await leave('running', 'desk', desk.start('wait'), { output: 'Opened' });
  await until(async () => (await server.events(running, 'step.started')).length === 2);
  await until(async () => (await deployment.sql("SELECT FROM journal WHERE type = 'request.refused'")).length > 0);
  // So that the journal has a hand-over.
  await server.restart('SIGTERM', ['--no-apply']);
  await until(async () => (await server.events(running, 'session.started')).length === 2);
  await until(async () => (await server.operate('GET', '/workers')).items.every(({ agents }) => agents.length === 0));
  return { ...identities, worker: { id: worker.id, code: String(edge) }, open };
}
