import type { MigrationInterface, QueryRunner } from 'typeorm';

export class ModelsAndMcp1798000004000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE agent_versions ADD author text NOT NULL DEFAULT 'operator';

      CREATE TABLE mcp_servers (
        id uuid PRIMARY KEY, name text NOT NULL, spec text NOT NULL, managed_by text NOT NULL, author text NOT NULL,
        created_at timestamptz(3) NOT NULL, updated_at timestamptz(3) NOT NULL,
        tenant_id uuid NOT NULL REFERENCES tenants ON DELETE CASCADE, sealed text,
        UNIQUE (tenant_id, name)
      );
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE mcp_servers; ALTER TABLE agent_versions DROP author');
  }
}
