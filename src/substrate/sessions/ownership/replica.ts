import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { Injectable } from '@nestjs/common';
import { Settings } from '../../../platform/config/settings.js';
import { Database, sql } from '../../../platform/database/database.js';
import { Lifecycle } from '../../../platform/lifecycle.js';
import { log } from '../../../platform/telemetry/log.js';
import { gauge } from '../../../platform/telemetry/metrics.js';

const HEARTBEAT_MS = 1000;

/** Also answers whether this replica's own beats have had a gap, which is what an outage looks like from here. */
const BEAT = sql<{ gap: boolean }>(`
  WITH previous AS (SELECT heartbeat_at FROM replicas WHERE id = $1)
  INSERT INTO replicas (id, address, heartbeat_at) VALUES ($1, $2, now())
  ON CONFLICT (id) DO UPDATE SET heartbeat_at = now()
  RETURNING coalesce((SELECT heartbeat_at FROM previous) < now() - make_interval(secs => $3), false) AS gap`);

const REMOVE_SILENT = sql<{ id: string }>(`
  DELETE FROM replicas
  WHERE heartbeat_at < now() - make_interval(secs => $1) AND pg_postmaster_start_time() < now() - make_interval(secs => $1)
  RETURNING id`);

const REMOVE_PREDECESSORS = sql('DELETE FROM replicas WHERE address = $1 OR $2');
const LEAVE = sql('WITH gone AS (DELETE FROM replicas WHERE id = $1) SELECT FROM replicas WHERE id <> $1');

/** This process among the others. A replica is alive for as long as it has a row. */
@Injectable()
export class Replica {
  readonly id = randomUUID();
  private readonly address: string;
  /** After an outage everyone's heartbeat is stale, so nobody is declared dead until each has had time to beat. */
  private judgeFrom = 0;
  private beatAt = Date.now();

  constructor(
    private readonly database: Database,
    private readonly settings: Settings,
    lifecycle: Lifecycle,
  ) {
    this.address = `${hostname()} ${settings.host}:${settings.port}`;
    gauge('heartbeat_age_seconds', 'Since this replica last reached Postgres', () => (Date.now() - this.beatAt) / 1000);
    lifecycle.onServing(() => this.join());
    lifecycle.repeat('the heartbeat', HEARTBEAT_MS, () => this.beat());
    lifecycle.onDraining(async () => {
      lifecycle.hasCompany = (await database.query(LEAVE, [this.id])).length > 0;
    });
  }

  /** Holding the port, or the embedded database, proves that whoever held it before has gone: no need to wait. */
  private async join(): Promise<void> {
    await this.database.query(REMOVE_PREDECESSORS, [this.address, !this.settings.databaseUrl]);
    await this.beat();
  }

  private async beat(): Promise<void> {
    const timeoutSeconds = this.settings.replicaTimeoutSeconds;
    const gapSeconds = HEARTBEAT_MS / 1000 + timeoutSeconds / 4;
    const [beat] = await this.database.queryReserved(BEAT, [this.id, this.address, gapSeconds]);

    this.beatAt = Date.now();
    if (beat?.gap) this.judgeFrom = Date.now() + timeoutSeconds * 1000;
    if (Date.now() < this.judgeFrom) return;
    for (const { id } of await this.database.queryReserved(REMOVE_SILENT, [timeoutSeconds])) {
      log.warn({ replica: id }, 'a replica has stopped its heartbeat; its sessions will be resumed');
    }
  }
}
