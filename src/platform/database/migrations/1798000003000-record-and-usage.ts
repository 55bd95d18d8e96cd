import type { MigrationInterface, QueryRunner } from 'typeorm';

const DIMENSIONS =
  'tenant_id uuid NOT NULL, caller_id uuid NOT NULL, caller text NOT NULL, agent text NOT NULL, model text NOT NULL, tool text NOT NULL';
const amounts = (type: string) =>
  ['tasks', 'calls', 'unpriced_calls', 'input_tokens', 'output_tokens', 'cached_tokens', 'cost_nano']
    .map((name) => `${name} ${type} NOT NULL`)
    .join(', ');

export class RecordAndUsage1798000003000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- Transaction ids order the journal only within one era: one start of Postgres, and one copy of the table.
      CREATE TABLE journal_era (only_row boolean PRIMARY KEY CHECK (only_row), era bigint NOT NULL, instance text NOT NULL);
      INSERT INTO journal_era VALUES (true, 0, '');

      CREATE FUNCTION journal_instance() RETURNS text LANGUAGE sql STABLE AS $$
        SELECT extract(epoch FROM pg_postmaster_start_time())::text || ' ' || 'journal'::regclass::oid::text
      $$;

      -- An era is a time, so that it also follows those which a restore from an older backup has forgotten.
      CREATE FUNCTION current_journal_era() RETURNS bigint LANGUAGE plpgsql AS $$
      DECLARE found_era bigint;
      BEGIN
        SELECT era INTO found_era FROM journal_era WHERE only_row AND instance = journal_instance();
        IF FOUND THEN RETURN found_era; END IF;
        UPDATE journal_era SET instance = journal_instance(),
          era = CASE WHEN instance = journal_instance() THEN era ELSE greatest(era + 1, extract(epoch FROM now())::bigint) END
        WHERE only_row RETURNING era INTO found_era;
        RETURN found_era;
      END $$;

      ALTER TABLE journal ADD era bigint NOT NULL DEFAULT 0, ADD tx xid8 NOT NULL DEFAULT pg_current_xact_id(), ADD caller_id uuid;
      CREATE INDEX journal_of_tenant ON journal (tenant_id, era, tx);
      CREATE INDEX journal_of_caller ON journal (caller_id, era, tx);

      CREATE TABLE usage_entries (at timestamptz(3) NOT NULL, ${DIMENSIONS}, ${amounts('bigint')});
      CREATE INDEX usage_entries_of_tenant ON usage_entries (tenant_id, at);

      -- Each process adds to rows of its own, so that replicas never wait for each other.
      CREATE TABLE usage_days (
        day date NOT NULL, writer uuid NOT NULL, ${DIMENSIONS}, ${amounts('numeric')},
        PRIMARY KEY (tenant_id, day, caller_id, agent, model, tool, writer)
      ) WITH (fillfactor = 50);
      CREATE INDEX usage_days_of_caller ON usage_days (caller_id, day);

      ALTER TABLE peers ADD last_probe text;
      ALTER TABLE webhooks ADD receipts boolean NOT NULL DEFAULT false;
    `);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('This migration cannot be undone: that would destroy the usage totals'));
  }
}
