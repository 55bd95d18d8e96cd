import type { MigrationInterface, QueryRunner } from 'typeorm';

const MANAGED_COLUMNS = `
  id uuid PRIMARY KEY, name text NOT NULL, spec text NOT NULL, managed_by text NOT NULL, author text NOT NULL,
  created_at timestamptz(3) NOT NULL, updated_at timestamptz(3) NOT NULL`;

export class TrustAndWorkers1798000006000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE ca_roots (
        id uuid PRIMARY KEY,
        domain text NOT NULL,
        generation integer NOT NULL,
        certificate text NOT NULL,
        -- The same key and name, signed by the root before it.
        bridge text,
        sealed text NOT NULL,
        retires_at timestamptz(3),
        UNIQUE (domain, generation)
      );
      CREATE TABLE trust_bundles (${MANAGED_COLUMNS}, UNIQUE (name));
      CREATE TABLE federated_callers (
        ${MANAGED_COLUMNS},
        tenant_id uuid NOT NULL REFERENCES tenants ON DELETE CASCADE,
        spiffe_id text NOT NULL UNIQUE,
        UNIQUE (tenant_id, name)
      );
      ALTER TABLE webhooks ALTER caller_id DROP NOT NULL,
        ADD federated_caller_id uuid REFERENCES federated_callers ON DELETE CASCADE;
      CREATE INDEX webhooks_of_federated_caller ON webhooks (federated_caller_id) WHERE federated_caller_id IS NOT NULL;

      CREATE TABLE enrollment_tokens (
        id uuid PRIMARY KEY,
        hash text NOT NULL UNIQUE,
        tenant_ids uuid[] NOT NULL,
        description text,
        expires_at timestamptz(3) NOT NULL,
        used_at timestamptz(3)
      );
      -- A row is never deleted: a node without one would be unscoped.
      CREATE TABLE worker_nodes (
        name text PRIMARY KEY,
        tenant_ids uuid[] NOT NULL,
        description text,
        enrolled_at timestamptz(3),
        revoked_at timestamptz(3)
      );
      CREATE UNLOGGED TABLE worker_offers (
        tenant_id uuid NOT NULL,
        agent text NOT NULL,
        digest text NOT NULL,
        node text NOT NULL,
        seen_at timestamptz NOT NULL,
        PRIMARY KEY (tenant_id, agent, digest, node)
      );

      -- Null unless a worker runs it, and empty until one has.
      ALTER TABLE sessions ADD worker_digest text;
    `);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('This migration cannot be undone: that would destroy the CA, and unscope workers'));
  }
}
