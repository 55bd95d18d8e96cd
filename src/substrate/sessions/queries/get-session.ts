import { Query, QueryHandler } from '@nestjs/cqrs';
import type { SessionRef } from '../model/scope.js';
import type { Session } from '../model/session.js';
import { SessionStore } from '../store/session-store.js';

export class GetSession extends Query<Session> {
  constructor(readonly ref: SessionRef) {
    super();
  }
}

@QueryHandler(GetSession)
export class GetSessionHandler {
  constructor(private readonly store: SessionStore) {}

  execute({ ref }: GetSession): Promise<Session> {
    return this.store.read(ref);
  }
}
