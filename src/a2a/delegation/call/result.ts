import type { CallStatus } from '../../../sdk/index.js';
import type { Redactor } from '../../../substrate/credentials/model/redactor.js';
import type { StoredPart } from '../../../substrate/sessions/model/content.js';
import type { StoredCallResult } from '../../../substrate/sessions/model/events.js';
import { type ClipLimits, Clipper, clipText } from '../../../substrate/tools/model/clip.js';
import { asText, redacted, redactedWhole } from '../../../substrate/tools/model/result-parts.js';
import type { RemoteTask } from './remote-task.js';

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

/** The artifacts have been passed on already, so its parts are only what the peer said. */
export function relayedResultOf(
  task: RemoteTask,
  { status, reason }: Ending,
  redactor: Redactor,
  limits: ClipLimits,
): StoredCallResult {
  const isQuiet = reason !== undefined || (status === 'completed' && task.artifacts.length > 0);
  const said = task.status.parts.length > 0 || isQuiet ? task.status.parts : task.lastSaid;
  const parts = reason === undefined ? redactedWhole(said, redactor) : [];
  const gist = clipText(reason === undefined ? asText(parts) : redactor.text(reason), limits.resultPartBytes);
  return {
    status,
    text: '',
    parts,
    taskId: task.id,
    contextId: task.contextId,
    ...(status === 'input_required'
      ? { prompt: gist }
      : status !== 'completed' && { reason: gist || `The task was ${status}` }),
  };
}
