import type { MigrationInterface, QueryRunner } from 'typeorm';

export class IdentityAndErasure1798000005000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE issuers (
        id uuid PRIMARY KEY, name text NOT NULL, spec text NOT NULL, managed_by text NOT NULL, author text NOT NULL,
        created_at timestamptz(3) NOT NULL, updated_at timestamptz(3) NOT NULL,
        tenant_id uuid NOT NULL REFERENCES tenants ON DELETE CASCADE, issuer text NOT NULL, audience text NOT NULL,
        UNIQUE (tenant_id, name), UNIQUE (issuer, audience)
      );

      ALTER TABLE clients ALTER secret_hash DROP NOT NULL, ADD previous_secret_hash text,
        ADD previous_secret_until timestamptz(3), ADD external_key text, ADD UNIQUE (tenant_id, external_key);

      CREATE TABLE runtime_tokens (
        id uuid PRIMARY KEY,
        tenant_id uuid NOT NULL,
        client_id uuid NOT NULL REFERENCES clients ON DELETE CASCADE,
        hash text NOT NULL UNIQUE,
        spec text NOT NULL,
        created_at timestamptz(3) NOT NULL,
        expires_at timestamptz(3) NOT NULL,
        last_used_at timestamptz(3)
      );
      CREATE INDEX runtime_tokens_of_tenant ON runtime_tokens (tenant_id, id);
      CREATE INDEX runtime_tokens_of_client ON runtime_tokens (client_id);

      ALTER TABLE keys ADD active_from timestamptz(3) NOT NULL DEFAULT 'epoch';

      ALTER TABLE sessions ADD caller text, ADD subject text, ADD agent_version integer;
      UPDATE sessions SET
        caller = substring(payload FROM '"caller":\\{[^}]*"name":"([^"]*)"'),
        agent_version = substring(payload FROM '"agentVersion":([0-9]+)')::integer
      FROM journal WHERE stream_id = id AND journal.seq = 1;

      ALTER TABLE usage_entries ADD user_id uuid;
      CREATE INDEX usage_entries_of_user ON usage_entries (user_id, at) WHERE user_id IS NOT NULL;

      CREATE INDEX journal_audited ON journal (tenant_id, at, stream_id, seq)
        WHERE type IN ('admin.changed', 'request.refused', 'session.accepted');
      CREATE INDEX journal_audit_streams ON journal (tenant_id, at) WHERE seq = 1 AND type <> 'session.accepted';

      CREATE TABLE tombstones (
        stream_id uuid PRIMARY KEY,
        tenant_id uuid NOT NULL,
        at timestamptz(3) NOT NULL,
        cause text NOT NULL,
        events integer NOT NULL,
        last_hash text NOT NULL,
        key_id text NOT NULL,
        mac text NOT NULL
      );
      CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON tombstones
        FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

      CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
      BEGIN
        IF TG_TABLE_NAME = 'journal' AND TG_OP = 'DELETE' AND current_setting('legation.erasing', true) = 'on' THEN
          RETURN NULL;
        END IF;
        RAISE EXCEPTION '% is append-only: % is refused', TG_TABLE_NAME, TG_OP USING ERRCODE = 'restrict_violation';
      END $$;

      -- The one way out of the journal: whole streams, each for a tombstone. One that has grown since is left.
      CREATE FUNCTION erase_streams(stones json) RETURNS integer LANGUAGE plpgsql AS $$
      DECLARE ids uuid[] := ARRAY(SELECT stream_id FROM json_populate_recordset(NULL::tombstones, stones));
      BEGIN
        PERFORM FROM sessions WHERE id = ANY (ids) ORDER BY id FOR UPDATE;
        WITH laid AS (
          INSERT INTO tombstones SELECT * FROM json_populate_recordset(NULL::tombstones, stones) AS stone
          WHERE stone.events = (SELECT max(seq) FROM journal WHERE stream_id = stone.stream_id)
          ON CONFLICT DO NOTHING RETURNING stream_id
        ) SELECT ARRAY(SELECT stream_id FROM laid) INTO ids;
        PERFORM set_config('legation.erasing', 'on', true);
        DELETE FROM journal WHERE stream_id = ANY (ids);
        PERFORM set_config('legation.erasing', 'off', true);
        DELETE FROM sessions WHERE id = ANY (ids);
        RETURN cardinality(ids);
      END $$;

      CREATE TABLE erasures (
        id uuid PRIMARY KEY,
        tenant_id uuid NOT NULL,
        kind text NOT NULL,
        selector text,
        requested_by text NOT NULL,
        requested_at timestamptz(3) NOT NULL,
        due_at timestamptz,
        finished_at timestamptz(3),
        erased integer NOT NULL DEFAULT 0
      );
      CREATE INDEX erasures_of_tenant ON erasures (tenant_id, id);
      CREATE INDEX erasures_due ON erasures (due_at) WHERE due_at IS NOT NULL;

      SELECT pgboss.create_queue(name, '{"policy": "short", "retryLimit": 0, "expireInSeconds": 60}')
      FROM unnest(ARRAY['erasures', 'retention']) AS name;
    `);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('This migration cannot be undone: that would destroy the tombstones'));
  }
}
