import type { CallStatus } from '../../sdk/index.js';
import type { Redactor } from '../../substrate/credentials/model/redactor.js';
import { joinText, type StoredPart, textOf } from '../../substrate/sessions/model/content.js';
import type { StoredCallResult } from '../../substrate/sessions/model/events.js';
import { type ClipLimits, Clipper } from './clip.js';
import type { RemoteTask } from './remote-task.js';

/** Text parts if there are any, and otherwise data as JSON and files by their URLs. */
export function asText(parts: StoredPart[]): string {
  const others = () =>
    parts.flatMap((part) => ('data' in part ? [JSON.stringify(part.data)] : 'url' in part ? [part.url] : []));
  return textOf(parts) || others().join('\n');
}

/** Chunks are joined first, because a secret may span two of them. */
export function redacted(parts: StoredPart[], redactor: Redactor): StoredPart[] {
  return joinText(parts).map((part) => {
    const members = Object.entries(part).map(([key, value]: [string, unknown]) => [
      key,
      key === 'base64' ? redactor.bytes(Buffer.from(String(value), 'base64')).toString('base64') : redactor.json(value),
    ]);
    return Object.fromEntries(members) as StoredPart;
  });
}

export interface Ending {
  status: CallStatus;
  /** Ours, for a call that did not end on the peer's word. */
  reason?: string;
}

/** What the peer had sent by then is kept. */
export function resultOf(task: RemoteTask, ending: Ending, redactor: Redactor, limits: ClipLimits): StoredCallResult {
  const { status } = ending;
  const clipper = new Clipper(limits);
  const keep = (parts: StoredPart[]) => clipper.artifact(redacted(parts, redactor));
  const said = task.status.parts.length > 0 ? task.status.parts : task.lastSaid;
  const saidText = () => clipper.text(asText(redacted(said, redactor)));

  const artifactParts = task.artifacts.flatMap((artifact) => keep(artifact.parts));
  // The answer is wherever the peer put it: in artifacts, in the final status, or in its last message.
  const answerIsSaid = status === 'completed' && !artifactParts.some((part) => 'text' in part);
  const saidParts = answerIsSaid && artifactParts.length === 0 ? keep(said) : [];
  const parts = [...artifactParts, ...saidParts];
  const result: StoredCallResult = { status, text: asText(parts), parts, taskId: task.id, contextId: task.contextId };
  if (answerIsSaid && artifactParts.length > 0 && !result.text) result.text = saidText();

  if (ending.reason !== undefined) result.reason = clipper.text(redactor.text(ending.reason));
  else if (status === 'input_required' || status === 'auth_required') result.prompt = saidText();
  else if (status !== 'completed') result.reason = saidText() || `The peer's task is ${status}`;

  if (clipper.hasDropped) result.dropped = clipper.dropped;
  return result;
}
