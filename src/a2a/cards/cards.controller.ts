import { Controller, Get, Param, Req, Res } from '@nestjs/common';
import { QueryBus } from '@nestjs/cqrs';
import { ApiBearerAuth, ApiOperation, ApiTags } from '@nestjs/swagger';
import type { Request, Response } from 'express';
import { Settings } from '../../platform/config/settings.js';
import { Refusal } from '../../platform/refusal.js';
import type { Agent } from '../../substrate/agents/model/agent.entity.js';
import { FindAgent } from '../../substrate/agents/queries/find-agent.js';
import { ListServedAgents } from '../../substrate/agents/queries/list-served-agents.js';
import { FindTenant } from '../../substrate/identity/queries/find-tenant.js';
import { type AgentAddress, holdsSkillsOf } from '../auth-prologue/model/admission.js';
import { AdmitCaller } from '../auth-prologue/queries/admit-caller.js';
import { IdentifyCaller } from '../auth-prologue/queries/identify-caller.js';
import { cardOf } from '../wire/card.js';
import { FindWellKnown } from './queries/find-well-known.js';

const MAX_AGE_SECONDS = 60;

@ApiTags('A2A')
@Controller()
export class CardsController {
  constructor(
    private readonly queries: QueryBus,
    private readonly settings: Settings,
  ) {}

  @Get('.well-known/agent-card.json')
  @ApiOperation({ summary: 'The card of the well-known agent' })
  async wellKnown(@Res() response: Response): Promise<void> {
    const address = await this.queries.execute(new FindWellKnown());
    const agent = address && (await this.findPublic(address));
    if (!agent) throw new Refusal('not_found', 'This server has no well-known agent');
    this.send(response, 'public', address.tenant, agent);
  }

  @Get('a2a/catalog')
  @ApiBearerAuth()
  @ApiOperation({ summary: 'The cards of the agents that the caller may use' })
  async catalog(@Req() request: Request, @Res() response: Response): Promise<void> {
    const principal = await this.queries.execute(new IdentifyCaller(request.headers, ['tasks:read']));
    const agents = await this.queries.execute(new ListServedAgents(principal.tenant.id));
    const usable = agents.filter((agent) => holdsSkillsOf(principal, agent));
    response
      .set('cache-control', 'private, no-cache')
      .json(usable.map((agent) => cardOf(principal.tenant.name, agent, this.settings.publicUrl)));
  }

  @Get('a2a/:tenant/:agent/.well-known/agent-card.json')
  @ApiBearerAuth()
  @ApiOperation({ summary: "An agent's card. It needs a token unless the agent is public" })
  async card(
    @Param('tenant') tenant: string,
    @Param('agent') name: string,
    @Req() request: Request,
    @Res() response: Response,
  ): Promise<void> {
    const address = { tenant, agent: name };
    const open = await this.findPublic(address);
    const agent = open ?? (await this.queries.execute(new AdmitCaller(request.headers, address, ['tasks:read']))).agent;
    this.send(response, open ? 'public' : 'private', tenant, agent);
  }

  private async findPublic(address: AgentAddress): Promise<Agent | undefined> {
    const tenant = await this.queries.execute(new FindTenant(address.tenant));
    const agent = tenant && (await this.queries.execute(new FindAgent(tenant.id, address.agent)));
    const wellKnown = await this.queries.execute(new FindWellKnown());
    const isWellKnown = wellKnown?.tenant === address.tenant && wellKnown.agent === address.agent;
    return agent?.spec.served && (agent.spec.public || isWellKnown) ? agent : undefined;
  }

  /** Express adds the ETag, and answers a conditional request with 304. */
  private send(response: Response, audience: 'public' | 'private', tenant: string, agent: Agent): void {
    response
      .set({
        'cache-control': `${audience}, max-age=${MAX_AGE_SECONDS}`,
        'last-modified': agent.updatedAt.toUTCString(),
      })
      .json(cardOf(tenant, agent, this.settings.publicUrl));
  }
}
