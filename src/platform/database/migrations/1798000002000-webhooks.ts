import type { MigrationInterface, QueryRunner } from 'typeorm';

export class Webhooks1798000002000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE webhooks (
        id uuid PRIMARY KEY,
        tenant_id uuid NOT NULL,
        session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
        caller_id uuid NOT NULL REFERENCES clients ON DELETE CASCADE,
        name text NOT NULL,
        url text NOT NULL,
        version text NOT NULL,
        scheme text,
        sealed text NOT NULL,
        from_seq integer NOT NULL,
        delivered_seq integer NOT NULL DEFAULT 0,
        state text NOT NULL DEFAULT 'active',
        due_at timestamptz NOT NULL DEFAULT now(),
        lease uuid,
        attempts integer NOT NULL DEFAULT 0,
        failing_since timestamptz,
        last_error text,
        UNIQUE (session_id, name)
      );
      CREATE INDEX webhooks_active ON webhooks (due_at) WHERE state = 'active';
      CREATE INDEX webhooks_of_tenant ON webhooks (tenant_id, id);
      CREATE INDEX webhooks_failing ON webhooks (tenant_id, id) WHERE attempts > 0;
      CREATE INDEX webhooks_of_caller ON webhooks (caller_id);
      SELECT pgboss.create_queue('webhooks', '{"policy": "short", "retryLimit": 0, "expireInSeconds": 60}');
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query("SELECT pgboss.delete_queue('webhooks'); DROP TABLE webhooks");
  }
}
