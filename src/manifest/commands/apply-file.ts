import { dirname, resolve } from 'node:path';
import { Command, CommandBus, CommandHandler } from '@nestjs/cqrs';
import type { AgentAddress } from '../../a2a/auth-prologue/model/admission.js';
import { SetWellKnown } from '../../a2a/cards/commands/set-well-known.js';
import { Change, Changes } from '../../substrate/admin/change.js';
import { BundleModule } from '../../substrate/agents/commands/bundle-module.js';
import { AGENTS } from '../../substrate/agents/commands/publish-agent.js';
import type { AgentDto } from '../../substrate/agents/model/agent.dto.js';
import type { Bundle } from '../../substrate/agents/model/bundle.js';
import { DEPLOYMENT } from '../../substrate/audit/commands/record-changes.js';
import { OPERATOR } from '../../substrate/identity/model/principal.js';
import { Tenant } from '../../substrate/identity/model/tenant.entity.js';
import { MCP_SERVERS } from '../../substrate/mcp/commands/put-mcp-server.js';
import { McpServerDto } from '../../substrate/mcp/model/mcp-server.dto.js';
import { differenceOf } from '../difference.js';
import { prune } from '../prune.js';
import { SourceFile } from '../source-file.js';
import { applyTenant, parseTenant, Problems, type TenantDeclaration } from '../tenant-declaration.js';
import { applyTrustBundles, parseTrustBundles, type TrustDeclaration } from '../trust-declaration.js';

export interface AppliedChange {
  action: string;
  /** Such as `acme/clients/partner`. */
  row: string;
  details: string[];
}

/** All of the file or none of it. Resolves to what changed. */
export class ApplyFile extends Command<AppliedChange[]> {
  constructor(
    readonly path: string,
    readonly options: { dryRun?: boolean; prunes?: boolean } = {},
  ) {
    super();
  }
}

/** A dry run does all that a real one does, so that it finds the same mistakes, and then undoes it. */
class RolledBack extends Error {
  constructor(readonly changes: AppliedChange[]) {
    super();
  }
}

interface Declaration {
  tenants: TenantDeclaration[];
  trustBundles: TrustDeclaration;
  /** Null clears it; undefined leaves it as it is. */
  wellKnown?: AgentAddress | null;
}

@CommandHandler(ApplyFile)
export class ApplyFileHandler {
  constructor(
    private readonly commands: CommandBus,
    private readonly changes: Changes,
  ) {}

  async execute({ path, options }: ApplyFile): Promise<AppliedChange[]> {
    const file = await SourceFile.read(path);
    try {
      return await this.apply(await this.parse(file, options), options);
    } catch (error) {
      throw file.locate(error);
    }
  }

  private async parse(file: SourceFile, { prunes }: ApplyFile['options']): Promise<Declaration> {
    const problems = new Problems();
    const content = file.content(process.env, problems);
    problems.raise();

    const top = new Map(problems.entries([], content, ['$schema', 'wellKnown', 'trustBundles', 'tenants']));
    // A failed export or template leaves an empty file, which must not be taken for an order to delete.
    if (prunes && !top.get('tenants'))
      problems.add(['tenants'], 'is missing or empty; write "tenants: {}" to prune everything');
    const tenants: TenantDeclaration[] = [];
    for (const [name, body] of problems.entries(['tenants'], top.get('tenants'))) {
      tenants.push(await parseTenant(name, body, problems, { path: ['tenants', name], fromText: true }));
    }
    const wellKnown = parseWellKnown(top.get('wellKnown'), problems);
    const trustBundles = await parseTrustBundles(top.get('trustBundles'), dirname(file.path), problems);
    placePrograms(tenants, dirname(file.path));
    // Before the transaction, which may not sit idle.
    await this.bundleModules(tenants, dirname(file.path), problems);
    problems.raise();
    return { tenants, trustBundles, wellKnown };
  }

  private async bundleModules(tenants: TenantDeclaration[], directory: string, problems: Problems): Promise<void> {
    const bundles = new Map<string, Promise<Bundle>>();
    for (const row of tenants.flatMap(({ rows }) => rows)) {
      const module = row.collection.name === AGENTS.name ? (row.body as AgentDto).module : undefined;
      if (module === undefined) continue;
      const path = resolve(directory, module);
      const bundling = bundles.get(path) ?? this.commands.execute(new BundleModule(path));
      bundles.set(path, bundling);
      row.body = { ...row.body, bundle: await problems.under(row.path, () => bundling) };
    }
  }

  private async apply(declaration: Declaration, { dryRun, prunes }: ApplyFile['options']): Promise<AppliedChange[]> {
    try {
      return await this.changes.make(OPERATOR, 'file', async (change) => {
        const applied = await this.change(change, declaration, prunes);
        if (dryRun) throw new RolledBack(applied);
        return applied;
      });
    } catch (error) {
      if (error instanceof RolledBack) return error.changes;
      throw error;
    }
  }

  private async change(
    change: Change,
    { tenants, trustBundles, wellKnown }: Declaration,
    prunes?: boolean,
  ): Promise<AppliedChange[]> {
    const names = new Map((await change.manager.find(Tenant)).map(({ id, name }) => [id, name]));
    // First, so that the file is refused if it still refers to what it drops.
    if (prunes && !wellKnown) await this.commands.execute(new SetWellKnown(change, null));
    const kept = prunes ? await prune(this.commands, change, tenants) : [];
    for (const tenant of tenants) names.set((await applyTenant(this.commands, change, tenant)).row.id, tenant.name);

    await applyTrustBundles(this.commands, change, trustBundles, prunes);
    const problems = new Problems();
    if (wellKnown !== undefined)
      await problems.under(['wellKnown'], () => this.commands.execute(new SetWellKnown(change, wellKnown)));
    problems.raise();

    const made = change.entries.map(({ tenantId, collection, id, action, before, after }) => ({
      action,
      row:
        collection === 'tenants'
          ? id
          : `${tenantId === DEPLOYMENT ? '' : `${names.get(tenantId) ?? tenantId}/`}${collection}/${id}`,
      details: differenceOf(before, after),
    }));
    return [...made, ...kept.map(({ tenant, reason }) => ({ action: 'kept', row: tenant, details: [reason] }))];
  }
}

function placePrograms(tenants: TenantDeclaration[], directory: string): void {
  for (const { collection, body } of tenants.flatMap(({ rows }) => rows)) {
    const server = body as McpServerDto;
    if (collection.name === MCP_SERVERS.name && server.command !== undefined)
      server.cwd = resolve(directory, server.cwd ?? '.');
  }
}

function parseWellKnown(value: unknown, problems: Problems): Declaration['wellKnown'] {
  if (value === undefined || value === null) return value;
  const [, tenant, agent] = (typeof value === 'string' && /^([a-z0-9-]+)\/([a-z0-9-]+)$/.exec(value)) || [];
  if (tenant && agent) return { tenant, agent };
  problems.add(['wellKnown'], 'must have the form tenant/agent');
  return undefined;
}
