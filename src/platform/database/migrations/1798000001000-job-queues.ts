import PgBoss from 'pg-boss';
import type { MigrationInterface, QueryRunner } from 'typeorm';

/** Installs the schema of pg-boss 10. A pg-boss with a newer schema needs a migration of its own. */
export class JobQueues1798000001000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    // The plan brings its own transaction, which would end the one that holds the migration lock.
    await runner.query(PgBoss.getConstructionPlans('pgboss').replace(/^\s*BEGIN;|COMMIT;\s*$/g, ''));
    for (const queue of ['session-deadlines', 'session-calls']) {
      await runner.query('SELECT pgboss.create_queue($1, $2)', [
        queue,
        { policy: 'short', retryLimit: 0, expireInSeconds: 60 },
      ]);
    }
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP SCHEMA pgboss CASCADE');
  }
}
