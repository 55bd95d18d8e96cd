import { Injectable } from '@nestjs/common';
import { CommandBus, QueryBus } from '@nestjs/cqrs';
import { Settings } from '../../platform/config/settings.js';
import type { Queryable } from '../../platform/database/database.js';
import { retryThroughOutages } from '../../platform/database/outage.js';
import { GrpcChannels } from '../../platform/egress/grpc-channels.js';
import { throughJson } from '../../platform/json.js';
import { Lifecycle } from '../../platform/lifecycle.js';
import type { Json } from '../../sdk/index.js';
import { findRow } from '../../substrate/admin/collection.js';
import { type CallRecord, emptyResult } from '../../substrate/sessions/model/calls.js';
import {
  type CallSite,
  type LiveToolCall,
  ProvidesTools,
  type ToolCall,
  type ToolNamespace,
  type ToolOutcome,
} from '../../substrate/tools/model/tool.js';
import { Peer } from '../peer-registry/model/peer.entity.js';
import { FindPeer } from '../peer-registry/queries/find-peer.js';
import { PeerCards } from './client/peer-cards.js';
import { PeerClient } from './client/peer-client.js';
import { PeerLink } from './client/peer-link.js';
import { Delegation } from './delegation.js';
import { Exchange } from './exchange.js';
import { Notebook } from './notebook.js';

import { prepareRequest } from './request.js';

/** Each peer of a tenant, as the tool `a2a:<peer>`. */
@Injectable()
@ProvidesTools('a2a')
export class PeerTools implements ToolNamespace {
  constructor(
    private readonly commands: CommandBus,
    private readonly queries: QueryBus,
    private readonly cards: PeerCards,
    private readonly channels: GrpcChannels,
    private readonly lifecycle: Lifecycle,
    private readonly settings: Settings,
  ) {}

  async exists({ manager }: Queryable, tenantId: string, target: string): Promise<boolean> {
    return (await findRow(manager, Peer, tenantId, target)) !== null;
  }

  prepare(args: unknown, site: CallSite, earlier: CallRecord[]) {
    const request = prepareRequest(args, site, earlier);
    return { request: throughJson(request) as unknown as Json, continues: request.taskId };
  }

  call(call: LiveToolCall): Promise<ToolOutcome> {
    return this.through(call, (delegation) => delegation.pursue(call));
  }

  look(call: ToolCall): Promise<ToolOutcome | undefined> {
    return this.through(call, (delegation) => delegation.look());
  }

  abandon(call: ToolCall): Promise<ToolOutcome | undefined> {
    return this.through(call, (delegation) => delegation.abandon());
  }

  private async through<T>(call: ToolCall, act: (delegation: Delegation) => Promise<T>): Promise<T | ToolOutcome> {
    const { tenantId, target } = call.site;
    const { limits } = this.settings;
    const peer = await retryThroughOutages(
      () => this.queries.execute(new FindPeer(tenantId, target)),
      this.lifecycle.closing,
    );
    if (!peer) return { result: emptyResult('refused', `The peer ${target} has been deleted`) };

    const link = new PeerLink(this.commands, this.queries, peer, limits);
    // One reading of the card serves the whole call.
    let client: PeerClient | undefined;
    const connect = async () => (client ??= new PeerClient(link, await this.cards.interfaceOf(link), this.channels));
    const exchange = new Exchange(call, new Notebook(call, link), connect);
    return act(new Delegation(call, exchange, link, limits));
  }
}
