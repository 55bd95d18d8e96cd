import { randomUUID } from 'node:crypto';
import * as sdk from '@a2a-js/sdk';
import * as current from '@a2a-js/sdk/client';
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc';
import * as legacy from 'a2a-sdk-v03/client';
import { GrpcTransportFactory as LegacyGrpcTransportFactory } from 'a2a-sdk-v03/client/grpc';

export const WAYS = ['1.0', '0.3'].flatMap((version) =>
  ['JSONRPC', 'HTTP+JSON', 'GRPC'].map((binding) => ({ version, binding })),
);

const stateName = (state) => state.toUpperCase().replace('TASK_STATE_', '').replace('-', '_');
const joined = (holder) => holder?.parts.map((part) => part.text ?? '').join('');

/** A task or a frame of either version, in the few members that scenarios look at. */
function plain({ id, taskId, status, artifacts, artifact, history, metadata }) {
  return {
    id: id ?? taskId,
    state: status && stateName(status.state),
    said: joined(status?.message),
    text: artifact ? joined(artifact) : artifacts?.map(joined).join(''),
    parts: artifacts?.[0]?.parts,
    historyLength: history?.length ?? 0,
    metadata,
  };
}

async function* mapped(frames, map) {
  for await (const frame of frames) yield map(frame);
}

function currentMethods(client, options) {
  const task = (typed) => plain(sdk.Task.toJSON(typed));
  const frame = (typed) => plain(Object.values(sdk.StreamResponse.toJSON(typed))[0]);
  const webhook = ({ id, url, token, authentication }) => ({
    id,
    url,
    secrets: token + (authentication?.credentials ?? ''),
  });
  const request = (content, { blocking = true, webhook, ...fields } = {}) =>
    sdk.SendMessageRequest.fromJSON({
      message: {
        messageId: randomUUID(),
        role: 'ROLE_USER',
        parts: Array.isArray(content) ? content : [{ text: content }],
        ...fields,
      },
      configuration: { returnImmediately: !blocking, taskPushNotificationConfig: webhook },
    });
  return {
    send: async (...args) => task(await client.sendMessage(request(...args), options)),
    stream: (...args) => mapped(client.sendMessageStream(request(...args), options), frame),
    subscribe: (id) => mapped(client.resubscribeTask(sdk.SubscribeToTaskRequest.fromJSON({ id }), options), frame),
    get: async (id, historyLength) =>
      task(await client.getTask(sdk.GetTaskRequest.fromJSON({ id, historyLength }), options)),
    cancel: async (id) => task(await client.cancelTask(sdk.CancelTaskRequest.fromJSON({ id }), options)),
    list: (filter) => client.listTasks(sdk.ListTasksRequest.fromJSON(filter), options),
    setWebhook: async (taskId, config) =>
      webhook(
        await client.createTaskPushNotificationConfig(
          sdk.TaskPushNotificationConfig.fromJSON({ taskId, ...config }),
          options,
        ),
      ),
    getWebhook: async (taskId, id) =>
      webhook(await client.getTaskPushNotificationConfig({ tenant: '', taskId, id }, options)),
    listWebhooks: async (taskId) =>
      (
        await client.listTaskPushNotificationConfig(
          sdk.ListTaskPushNotificationConfigsRequest.fromJSON({ taskId }),
          options,
        )
      ).configs.map(webhook),
    deleteWebhook: (taskId, id) => client.deleteTaskPushNotificationConfig({ tenant: '', taskId, id }, options),
    extendedCard: () => client.getAgentCard(options),
  };
}

function legacyMethods(client, options) {
  const webhook = ({ pushNotificationConfig: { id, url, token, authentication } }) => ({
    id,
    url,
    secrets: (token ?? '') + (authentication?.credentials ?? ''),
  });
  const config = ({ authentication: given, ...rest }) => ({
    ...rest,
    authentication: given && { schemes: [given.scheme], credentials: given.credentials },
  });
  const request = (content, { blocking = true, webhook, ...fields } = {}) => ({
    message: {
      kind: 'message',
      messageId: randomUUID(),
      role: 'user',
      parts: Array.isArray(content) ? content : [{ kind: 'text', text: content }],
      ...fields,
    },
    configuration: { blocking, pushNotificationConfig: webhook && config(webhook) },
  });
  return {
    send: async (...args) => plain(await client.sendMessage(request(...args), options)),
    stream: (...args) => mapped(client.sendMessageStream(request(...args), options), plain),
    subscribe: (id) => mapped(client.resubscribeTask({ id }, options), plain),
    get: async (id, historyLength) => plain(await client.getTask({ id, historyLength }, options)),
    cancel: async (id) => plain(await client.cancelTask({ id }, options)),
    setWebhook: async (taskId, given) =>
      webhook(await client.setTaskPushNotificationConfig({ taskId, pushNotificationConfig: config(given) }, options)),
    getWebhook: async (id, pushNotificationConfigId) =>
      webhook(await client.getTaskPushNotificationConfig({ id, pushNotificationConfigId }, options)),
    listWebhooks: async (id) => (await client.listTaskPushNotificationConfig({ id }, options)).map(webhook),
    deleteWebhook: (id, pushNotificationConfigId) =>
      client.deleteTaskPushNotificationConfig({ id, pushNotificationConfigId }, options),
    extendedCard: () => client.getAgentCard(options),
  };
}

/** The stock client of that version, made from the well-known card and held to one binding. */
export async function officialClient({ version, binding }, url, token) {
  const [library, Grpc, methods] =
    version === '1.0'
      ? [current, GrpcTransportFactory, currentMethods]
      : [legacy, LegacyGrpcTransportFactory, legacyMethods];
  const Transport = { JSONRPC: library.JsonRpcTransportFactory, 'HTTP+JSON': library.RestTransportFactory, GRPC: Grpc }[
    binding
  ];
  const client = await new library.ClientFactory({ transports: [new Transport()] }).createFromUrl(`${url}/`);
  return methods(client, { serviceParameters: token ? { authorization: `Bearer ${token}` } : {} });
}
