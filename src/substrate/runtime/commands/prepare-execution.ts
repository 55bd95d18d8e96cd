import { Command, CommandBus, CommandHandler, QueryBus } from '@nestjs/cqrs';
import { Settings } from '../../../platform/config/settings.js';
import { retryThroughOutages } from '../../../platform/database/outage.js';
import { Lifecycle } from '../../../platform/lifecycle.js';
import { log as logger } from '../../../platform/telemetry/log.js';
import type { Trace } from '../../../platform/telemetry/trace.js';
import { LoadAgentVersion } from '../../agents/queries/load-agent-version.js';
import { ReadCapRoom } from '../../audit/queries/read-cap-room.js';
import { FetchWithCredential } from '../../credentials/commands/fetch-with-credential.js';
import { SettleSession } from '../../sessions/commands/settle-session.js';
import type { CapRoom } from '../../sessions/model/budget.js';
import type { RecordedEvent } from '../../sessions/model/events.js';
import type { SessionLog } from '../../sessions/model/session-log.js';
import type { Session } from '../../sessions/model/session.js';
import { idsOf } from '../../sessions/model/telemetry.js';
import { CutHistory } from '../../sessions/queries/cut-history.js';
import { ReadHistory } from '../../sessions/queries/read-history.js';
import { GetToolTable } from '../../tools/queries/get-tool-table.js';
import { Execution } from '../engine/execution.js';
import type { AgentBody } from '../model/backstage.js';
import type { RunningAgent } from '../model/running-agent.js';

/** Readies the agent of a session that is about to be started. It runs nothing until `start` is called. */
export class PrepareExecution extends Command<{ start(log: SessionLog): RunningAgent }> {
  constructor(
    readonly session: Session,
    readonly past: readonly RecordedEvent[],
    readonly trace: Trace,
    readonly known: {
      /** Stands in for the agent's own code, which a worker has. */
      body?: AgentBody;
      /** A reading that has just been made. Null if no cap applies. */
      capRoom?: CapRoom | null;
    },
  ) {
    super();
  }
}

const FETCH_TIMEOUT_MS = 5 * 60_000;

@CommandHandler(PrepareExecution)
export class PrepareExecutionHandler {
  constructor(
    private readonly commands: CommandBus,
    private readonly queries: QueryBus,
    private readonly settings: Settings,
    private readonly lifecycle: Lifecycle,
  ) {}

  async execute({ session, past, trace, known: { body, capRoom: justRead } }: PrepareExecution) {
    const { tenantId, id, agent: name, agentVersion } = session;
    const agent = await this.queries.execute(new LoadAgentVersion(tenantId, name, agentVersion));
    const tools = await this.queries.execute(new GetToolTable());
    // Agent code must not see an outage: it would be recorded as a step's failure, or fail the session.
    const patiently = <T>(work: () => Promise<T>) => retryThroughOutages(work, this.lifecycle.closing);

    const readCapRoom = () =>
      this.queries.execute(new ReadCapRoom({ id: tenantId, name: session.tenant }, session.caller));
    const capRoom = justRead === undefined ? await readCapRoom() : (justRead ?? undefined);
    const start = (log: SessionLog): RunningAgent => {
      const execution = new Execution({
        log,
        past,
        trace,
        agent: body ? { ...agent, load: () => Promise.resolve(body) } : agent,
        tools,
        limits: this.settings.limits,
        parkAfterMs: this.settings.parkSeconds * 1000,
        settle: (events) => {
          const settling = log
            .committed()
            .then(() => this.commands.execute(new SettleSession({ tenantId, id }, events)));
          settling.catch((error: unknown) =>
            logger.error({ err: error, ...idsOf(session) }, 'late spend was not recorded'),
          );
        },
        fetch: async (url, init, credential) => {
          const options = { author: agent.author, timeoutMs: FETCH_TIMEOUT_MS, credential } as const;
          const { response, redactor } = await this.commands.execute(
            new FetchWithCredential(tenantId, url, init, options),
          );
          return redactor.response(response);
        },
        capRoom,
        readCapRoom: () => patiently(readCapRoom),
        cutHistory: () => patiently(() => this.queries.execute(new CutHistory(log.session))),
        readHistory: (cut) => patiently(() => this.queries.execute(new ReadHistory(log.session, cut))),
      });
      execution.start();
      return execution;
    };
    return { start };
  }
}
