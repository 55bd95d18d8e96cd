import { PushNotificationNotSupportedError, UnsupportedOperationError } from '@a2a-js/sdk/errors';
import { Injectable } from '@nestjs/common';
import { CommandBus } from '@nestjs/cqrs';
import { Settings } from '../../platform/config/settings.js';
import { StreamSlots } from '../../platform/http/stream-slots.js';
import { Refusal } from '../../platform/refusal.js';
import { onAbort } from '../../platform/time.js';
import { RecordRefusal } from '../../substrate/audit/commands/record-refusal.js';
import { missingScope, type Scope } from '../../substrate/identity/model/principal.js';
import { type Method, type Params, RequestValidator } from '../wire/requests.js';
import type { WireFrame } from '../wire/shapes.js';
import type { TaskCall } from './task-call.js';
import { Tasks } from './tasks.js';

/** A stream is given only once its first frame is in hand, so that a refusal precedes any stream header. */
export type Answer = { result: object } | { frames: AsyncIterable<WireFrame> };

type Route<M extends Method> = { scope: Scope } & (
  | { unary(params: Params<M>, call: TaskCall): Promise<object> }
  | { stream(params: Params<M>, call: TaskCall): AsyncGenerator<WireFrame> }
);

const noPush = () => Promise.reject(new PushNotificationNotSupportedError());

/** What every binding calls: the method's scope, then validation, then the method. */
@Injectable()
export class RequestHandler {
  readonly validator: RequestValidator;
  private readonly routes: { [M in Method]: Route<M> };

  constructor(
    private readonly commands: CommandBus,
    private readonly slots: StreamSlots,
    tasks: Tasks,
    settings: Settings,
  ) {
    this.validator = new RequestValidator(settings.limits);
    this.routes = {
      SendMessage: { scope: 'tasks:write', unary: (params, call) => tasks.send(params, call) },
      SendStreamingMessage: { scope: 'tasks:write', stream: (params, call) => tasks.sendStreaming(params, call) },
      GetTask: { scope: 'tasks:read', unary: (params, call) => tasks.get(params, call) },
      ListTasks: { scope: 'tasks:read', unary: (params, call) => tasks.list(params, call) },
      CancelTask: { scope: 'tasks:write', unary: (params, call) => tasks.cancel(params, call) },
      SubscribeToTask: { scope: 'tasks:read', stream: (params, call) => tasks.subscribe(params, call) },
      CreateTaskPushNotificationConfig: { scope: 'tasks:write', unary: noPush },
      GetTaskPushNotificationConfig: { scope: 'tasks:read', unary: noPush },
      ListTaskPushNotificationConfigs: { scope: 'tasks:read', unary: noPush },
      DeleteTaskPushNotificationConfig: { scope: 'tasks:write', unary: noPush },
      GetExtendedAgentCard: {
        scope: 'tasks:read',
        unary: () => Promise.reject(new UnsupportedOperationError('There is no extended card')),
      },
    };
  }

  async handle<M extends Method>(method: M, rawParams: unknown, call: TaskCall): Promise<Answer> {
    const route: Route<M> = this.routes[method];
    try {
      if (!call.principal.scopes.includes(route.scope)) throw missingScope(route.scope);
      const params = this.validator.parse(method, rawParams);
      if ('unary' in route) return { result: await route.unary(params, call) };
      return { frames: await this.open(route.stream(params, call), call) };
    } catch (error) {
      if (error instanceof Refusal && error.code !== 'unavailable')
        await this.commands.execute(new RecordRefusal(call.principal, error));
      throw error;
    }
  }

  private async open(frames: AsyncGenerator<WireFrame>, call: TaskCall): Promise<AsyncIterable<WireFrame>> {
    // The signal aborts however the response ends.
    onAbort(call.attendance.signal, this.slots.take(call.principal.tenant.id));
    const first = await frames.next();
    return (async function* () {
      if (!first.done) yield first.value;
      yield* frames;
    })();
  }
}
