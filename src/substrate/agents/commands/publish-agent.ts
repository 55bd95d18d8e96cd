import { CommandBus, CommandHandler, QueryBus } from '@nestjs/cqrs';
import { stringify } from 'safe-stable-stringify';
import { invalidField, Refusal } from '../../../platform/refusal.js';
import type { Change } from '../../admin/change.js';
import { type Collection, findRow, PutRow } from '../../admin/collection.js';
import { BindCredential } from '../../credentials/commands/bind-credential.js';
import { targetOf } from '../../tools/model/tool-table.js';
import { GetToolTable } from '../../tools/queries/get-tool-table.js';
import { AgentDto, AgentShownDto } from '../model/agent.dto.js';
import { Agent, AgentModule, AgentVersion } from '../model/agent.entity.js';
import type { Bundle } from '../model/bundle.js';
import type { AgentSpec } from '../model/published-agent.js';

/** Seals a new version, unless nothing has changed. Only the file can supply a bundle: no request body may have one. */
export class PublishAgent extends PutRow<Agent, AgentDto & { bundle?: Bundle }> {}

export const AGENTS: Collection<Agent, AgentDto> = {
  name: 'agents',
  entity: Agent,
  body: AgentDto,
  shown: AgentShownDto,
  describe: ({ version }) => ({ version }),
  put: PublishAgent,
};

const DEFAULTS = {
  skills: [],
  tools: [],
  credentials: [],
  config: {},
  served: false,
  public: false,
  deduplicate: true,
};

@CommandHandler(PublishAgent)
export class PublishAgentHandler {
  constructor(
    private readonly commands: CommandBus,
    private readonly queries: QueryBus,
  ) {}

  async execute({ change, tenantId, name, body: { module, bundle, ...declared } }: PublishAgent) {
    const { manager } = change;
    const existing = await findRow(manager, Agent, tenantId, name);
    const spec: AgentSpec = {
      ...DEFAULTS,
      ...declared,
      moduleDigest: bundle?.digest ?? keptDigest(change, existing, module),
    };
    checkCardFields(spec);
    await this.checkReferences(change, tenantId, spec);
    if (existing && stringify(existing.spec) === stringify(spec)) return change.save(Agent, existing, existing);

    if (bundle) await manager.createQueryBuilder().insert().into(AgentModule).values(bundle).orIgnore().execute();
    const version = ((await manager.maximum(AgentVersion, 'version', { tenantId, name })) ?? 0) + 1;
    await manager.save(AgentVersion, { tenantId, name, version, spec, publishedAt: new Date() });
    return change.save(Agent, existing, { tenantId, name, spec, version });
  }

  private async checkReferences(change: Change, tenantId: string, spec: AgentSpec): Promise<void> {
    const table = await this.queries.execute(new GetToolTable());
    for (const [index, tool] of spec.tools.entries()) {
      if (await table.find(tool)?.exists(change.transaction, tenantId, targetOf(tool))) continue;
      throw invalidField(
        `tools[${index}]`,
        `there is no tool ${JSON.stringify(tool)} in this tenant; a peer is named a2a:<peer>`,
      );
    }
    for (const [index, name] of spec.credentials.entries()) {
      await this.commands.execute(new BindCredential(change, tenantId, { field: `credentials[${index}]`, name }));
    }
  }
}

/** A module runs with the server's own rights, so only the operator decides what runs and with which settings. */
function keptDigest({ source, author }: Change, existing: Agent | null, module: string | undefined): string {
  if (source === 'file') throw invalidField('module', 'is required');
  if (!existing || module !== undefined)
    throw invalidField('module', 'can be published only from the file, not through the admin API');
  if (author !== 'operator') throw new Refusal('forbidden', 'Only the operator may change a module agent');
  return existing.spec.moduleDigest;
}

function checkCardFields({ served, description, skills }: AgentSpec): void {
  if (served && !description) throw invalidField('description', 'is required for a served agent');
  if (served && skills.length === 0) throw invalidField('skills', 'must list at least one skill for a served agent');
  if (served && skills.every(({ authenticatedOnly }) => authenticatedOnly))
    throw invalidField('skills', 'must have at least one that is not authenticatedOnly, because a card needs one');
  const repeated = skills.findIndex(({ id }, index) => skills.findIndex((other) => other.id === id) < index);
  if (repeated >= 0) throw invalidField(`skills[${repeated}].id`, 'is already the id of another skill');
}
