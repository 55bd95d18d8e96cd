// Sends an invoice to the example agent with the official A2A client, and answers its question.
// Usage: node examples/client.mjs INVOICE standard|contract
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { SendMessageRequest, TaskState } from '@a2a-js/sdk';
import { ClientFactory, DefaultAgentCardResolver } from '@a2a-js/sdk/client';

const [file = 'examples/invoice.txt', terms = 'contract'] = process.argv.slice(2);
const { PORT = 8080, LEGATION_PUBLIC_URL = `http://127.0.0.1:${PORT}`, LEGATION_DATA_DIR = '.legation' } = process.env;
const secret = process.env.PARTNER_SECRET ?? readFileSync(join(LEGATION_DATA_DIR, 'partner-secret'), 'utf8').trim();

// The card says where to send messages, and where to get a token.
const card = await new DefaultAgentCardResolver().resolve(`${LEGATION_PUBLIC_URL}/`);
const client = await new ClientFactory().createFromAgentCard(card);
const { tokenUrl } = card.securitySchemes.oauth.scheme.value.flows.flow.value;
const form = new URLSearchParams({
  grant_type: 'client_credentials',
  client_id: 'acme.partner',
  client_secret: secret,
});
const { access_token: token } = await (await fetch(tokenUrl, { method: 'POST', body: form })).json();

function send(part, taskId) {
  const message = { messageId: randomUUID(), role: 'ROLE_USER', parts: [part], taskId };
  return client.sendMessage(SendMessageRequest.fromJSON({ message }), {
    serviceParameters: { authorization: `Bearer ${token}` },
  });
}

const textOf = (holder) => holder?.parts.find(({ content }) => content.$case === 'text')?.content.value;

let task = await send({ raw: readFileSync(file, 'base64'), filename: basename(file), mediaType: 'text/plain' });
if (task.status.state === TaskState.TASK_STATE_INPUT_REQUIRED) {
  console.log(`${card.name}: ${textOf(task.status.message)}\nYou: ${terms}`);
  task = await send({ text: terms }, task.id);
}
console.log(`${card.name}: ${textOf(task.artifacts[0] ?? task.status.message)}`);
console.log(`Task ${task.id} is ${TaskState[task.status.state]}`);
process.exitCode = task.status.state === TaskState.TASK_STATE_COMPLETED ? 0 : 1;
