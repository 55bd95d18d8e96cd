import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express from 'express';

/** An agent on the official SDK's own server. `agent` gets the message's text, and helpers to publish with. */
export function sdkHandler({ url, binding, agent, store = new InMemoryTaskStore(), streaming = true }) {
  const card = AgentCard.fromJSON({
    name: 'SDK agent',
    description: 'On the official server',
    version: '1',
    supportedInterfaces: [{ url, protocolBinding: binding, protocolVersion: '1.0' }],
    capabilities: { streaming },
    defaultInputModes: ['text/plain'],
    defaultOutputModes: ['text/plain'],
  });
  const executor = {
    async execute({ taskId, contextId, userMessage, task }, bus) {
      const setStatus = (state, text) => {
        const message = text && { messageId: `${taskId}-${state}`, role: 'ROLE_AGENT', parts: [{ text }] };
        const status = { state: `TASK_STATE_${state}`, message, timestamp: new Date().toISOString() };
        bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
      };
      const emit = (text, append = false) => {
        const artifact = { artifactId: 'output', parts: [{ text }] };
        bus.publish(
          AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, append })),
        );
      };
      const opened = Task.fromJSON({
        id: taskId,
        contextId,
        status: { state: 'TASK_STATE_WORKING', timestamp: new Date().toISOString() },
      });
      bus.publish(AgentEvent.task(task ?? { ...opened, history: [userMessage] }));
      await agent({ text: userMessage.parts[0].content.value, isAnswer: Boolean(task), setStatus, emit });
      bus.finished();
    },
    async cancelTask() {},
  };
  return new DefaultRequestHandler(card, store, executor);
}

export function sdkApp({ url, ...options }) {
  const requestHandler = sdkHandler({ url: `${url}/rpc`, binding: 'JSONRPC', ...options });
  return express()
    .use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }))
    .use('/rpc', jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
}
