import { isRecord } from '../../../platform/json.js';
import type { CallStatus, JsonObject } from '../../../sdk/index.js';
import type { StoredPart } from '../../../substrate/sessions/model/content.js';
import type { Artifact } from '../../../substrate/sessions/model/session.js';
import { invalidResponse } from '../../wire/peer-failure.js';
import type { PeerFrame, PeerStatus } from '../../wire/peer-replies.js';
import { CALL_STATUS_OF } from '../../wire/states.js';

/** A peer's task, as far as its frames have shown it. */
export class RemoteTask {
  status: PeerStatus = { state: 'TASK_STATE_SUBMITTED', parts: [] };
  /** Each artifact's parts, in order. */
  artifacts: Artifact[] = [];
  /** The peer's latest message outside a status. */
  lastSaid: StoredPart[] = [];
  metadata: JsonObject = {};
  private byId = new Map<string, { parts: StoredPart[] }>();

  constructor(
    public id?: string,
    public contextId?: string,
  ) {}

  get callStatus(): CallStatus | 'pending' {
    const status = CALL_STATUS_OF[this.status.state];
    // SwarmKit pauses so for its own operator's approval, which is not ours to give.
    const isGate = isRecord(this.metadata.swarmkit) && Boolean(this.metadata.swarmkit.gate_url);
    return status === 'input_required' && isGate ? 'pending' : status;
  }

  get isInterrupted(): boolean {
    return this.callStatus === 'input_required' || this.callStatus === 'auth_required';
  }

  get hasEnded(): boolean {
    return this.callStatus !== 'pending' && !this.isInterrupted;
  }

  absorb(frame: PeerFrame): void {
    if (frame.taskId !== undefined && frame.taskId !== (this.id ?? frame.taskId)) {
      throw invalidResponse('it speaks of another task');
    }
    this.id ??= frame.taskId;
    this.contextId = frame.contextId ?? this.contextId;
    if (frame.kind === 'task' || frame.metadata?.swarmkit || frame.metadata?.legation)
      this.metadata = frame.metadata ?? {};

    switch (frame.kind) {
      case 'task':
        this.status = frame.status;
        this.artifacts = frame.artifacts;
        this.byId = new Map(frame.artifacts.map((artifact) => [artifact.id, artifact]));
        this.lastSaid = frame.lastSaid;
        return;
      case 'status':
        this.status = frame.status;
        return;
      case 'message':
        this.lastSaid = frame.parts;
        return;
      case 'artifact':
        return this.absorbChunk(frame.artifact, frame.append);
    }
  }

  /** A peer that answers with a message instead of a task has finished. */
  completeWithMessage(): void {
    this.status = { state: 'TASK_STATE_COMPLETED', parts: [] };
  }

  /** A chunk appended to an artifact that was never opened opens it. */
  private absorbChunk(chunk: { id: string; parts: StoredPart[] }, append: boolean): void {
    const existing = this.byId.get(chunk.id);
    if (!existing || (chunk.id === '' && !append)) {
      this.byId.set(chunk.id, chunk);
      this.artifacts.push(chunk);
    } else if (append) {
      for (const part of chunk.parts) existing.parts.push(part);
    } else {
      existing.parts = chunk.parts;
    }
  }
}
