import { promisify } from 'node:util';
import * as currentExpress from '@a2a-js/sdk/server/express';
import * as currentGrpc from '@a2a-js/sdk/server/grpc';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { DefaultRequestHandler, InMemoryTaskStore } from 'a2a-sdk-v03/server';
import * as legacyExpress from 'a2a-sdk-v03/server/express';
import * as legacyGrpc from 'a2a-sdk-v03/server/grpc';
import express from 'express';
import { freePort, listen } from './net.mjs';
import { sdkHandler } from './sdk-server.mjs';

function legacyHandler({ url, binding, agent, streaming }) {
  const card = {
    name: 'SDK agent',
    protocolVersion: '0.3.0',
    url,
    preferredTransport: binding,
    capabilities: { streaming },
    skills: [],
  };
  const helpers = (bus, ids) => ({
    setStatus(name, text) {
      const state = name.toLowerCase().replace('_', '-');
      const message = text && { kind: 'message', messageId: state, role: 'agent', parts: [{ kind: 'text', text }] };
      bus.publish({ kind: 'status-update', ...ids, status: { state, message }, final: state !== 'working' });
    },
    emit: (text, append = false) =>
      bus.publish({
        kind: 'artifact-update',
        ...ids,
        append,
        artifact: { artifactId: 'output', parts: [{ kind: 'text', text }] },
      }),
  });
  return new DefaultRequestHandler(card, new InMemoryTaskStore(), {
    async execute({ taskId, contextId, userMessage, task }, bus) {
      const opened = { kind: 'task', id: taskId, contextId, history: [userMessage] };
      bus.publish({ ...(task ?? opened), status: { state: 'working' } });
      await agent({ text: userMessage.parts[0].text, isAnswer: Boolean(task), ...helpers(bus, { taskId, contextId }) });
      bus.finished();
    },
    cancelTask: async (taskId, bus) => helpers(bus, { taskId }).setStatus('CANCELED'),
  });
}

/** An agent on the official server of that version, which offers one binding only. */
export async function startSdkPeer({ version, binding, agent, streaming }) {
  const [http, rpc, handlerOf] =
    version === '1.0' ? [currentExpress, currentGrpc, sdkHandler] : [legacyExpress, legacyGrpc, legacyHandler];
  const app = express();
  const server = await listen(app);
  const url = binding === 'GRPC' ? `127.0.0.1:${await freePort()}` : `${server.url}/agent`;
  const requestHandler = handlerOf({ url, binding, agent, streaming });
  const options = { requestHandler, userBuilder: http.UserBuilder.noAuthentication };
  app.use('/card', http.agentCardHandler({ agentCardProvider: requestHandler }));
  app.use('/agent', binding === 'JSONRPC' ? http.jsonRpcHandler(options) : http.restHandler(options));
  const grpc = new Server();
  grpc.addService(rpc.A2AService, rpc.grpcService(options));
  if (binding === 'GRPC') await promisify(grpc.bindAsync.bind(grpc))(url, ServerCredentials.createInsecure());
  return {
    cardUrl: `${server.url}/card`,
    close() {
      server.close();
      grpc.forceShutdown();
    },
  };
}
