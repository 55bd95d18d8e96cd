import type { MigrationInterface, QueryRunner } from 'typeorm';

/** Specs and payloads are text because `jsonb` rejects NUL and lone surrogates, which users' text may hold. */
const MANAGED_COLUMNS = `
  id uuid PRIMARY KEY,
  name text NOT NULL,
  spec text NOT NULL,
  managed_by text NOT NULL,
  author text NOT NULL,
  created_at timestamptz(3) NOT NULL,
  updated_at timestamptz(3) NOT NULL`;

function tenantTable(name: string, columns: string[]): string {
  return `CREATE TABLE ${name} (
    ${[MANAGED_COLUMNS, 'tenant_id uuid NOT NULL REFERENCES tenants ON DELETE CASCADE', ...columns].join(',')},
    UNIQUE (tenant_id, name)
  )`;
}

export class InitialSchema1798000000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
      BEGIN
        RAISE EXCEPTION '% is append-only: % is refused', TG_TABLE_NAME, TG_OP USING ERRCODE = 'restrict_violation';
      END $$;

      CREATE TABLE keys (
        id text PRIMARY KEY,
        purpose text NOT NULL,
        generation integer NOT NULL,
        sealed text NOT NULL,
        created_at timestamptz(3) NOT NULL DEFAULT now(),
        UNIQUE (purpose, generation)
      );

      CREATE TABLE tenants (${MANAGED_COLUMNS}, UNIQUE (name));
      ${tenantTable('clients', ['secret_hash text NOT NULL'])};
      ${tenantTable('credentials', ['sealed text NOT NULL', 'bound_hosts text[] NOT NULL'])};
      ${tenantTable('peers', [])};
      ${tenantTable('agents', ['version integer NOT NULL'])};

      CREATE TABLE sent_secrets (
        credential_id uuid NOT NULL REFERENCES credentials ON DELETE CASCADE,
        sealed text NOT NULL,
        until timestamptz NOT NULL
      );
      CREATE INDEX sent_secrets_of_credential ON sent_secrets (credential_id, until);

      CREATE TABLE agent_modules (digest text PRIMARY KEY, code text NOT NULL);
      CREATE TABLE agent_versions (
        tenant_id uuid NOT NULL,
        name text NOT NULL,
        version integer NOT NULL,
        spec text NOT NULL,
        published_at timestamptz(3) NOT NULL,
        PRIMARY KEY (tenant_id, name, version)
      );
      CREATE TRIGGER immutable BEFORE UPDATE ON agent_modules FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
      CREATE TRIGGER immutable BEFORE UPDATE ON agent_versions FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

      CREATE TABLE well_known_agent (
        only_row boolean PRIMARY KEY CHECK (only_row),
        agent_id uuid NOT NULL REFERENCES agents ON DELETE CASCADE
      );

      CREATE TABLE journal (
        stream_id uuid NOT NULL,
        tenant_id uuid NOT NULL,
        at timestamptz(3) NOT NULL,
        seq integer NOT NULL,
        version smallint NOT NULL,
        type text NOT NULL,
        key_id text NOT NULL,
        hash bytea NOT NULL,
        payload text NOT NULL,
        PRIMARY KEY (stream_id, seq)
      );
      CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON journal
        FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

      -- No foreign keys: each would lock its tenant's or caller's row on every send.
      CREATE TABLE sessions (
        id uuid PRIMARY KEY,
        tenant_id uuid NOT NULL,
        caller_id uuid NOT NULL,
        state_at timestamptz(3) NOT NULL,
        due_at timestamptz(3),
        seq integer NOT NULL,
        epoch integer NOT NULL,
        bytes integer NOT NULL,
        crashes integer NOT NULL,
        owner uuid,
        agent text NOT NULL,
        context_id text NOT NULL,
        state text NOT NULL,
        dedupe_key text COLLATE "C"
      );
      CREATE UNIQUE INDEX sessions_dedupe ON sessions (dedupe_key) WHERE dedupe_key IS NOT NULL;
      CREATE INDEX sessions_of_caller ON sessions (caller_id, agent, state_at, id);
      CREATE INDEX sessions_of_context ON sessions (tenant_id, context_id);
      CREATE INDEX sessions_of_tenant ON sessions (tenant_id, state_at, id);
      CREATE INDEX sessions_running ON sessions (owner) WHERE state = 'running';
      CREATE INDEX sessions_backlog ON sessions (tenant_id, state_at) WHERE state IN ('queued', 'resuming');
      CREATE INDEX sessions_due ON sessions (due_at) WHERE due_at IS NOT NULL;

      CREATE TABLE replicas (
        id uuid PRIMARY KEY,
        address text NOT NULL,
        heartbeat_at timestamptz NOT NULL
      );
    `);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('The first migration cannot be undone: that would destroy the journal'));
  }
}
