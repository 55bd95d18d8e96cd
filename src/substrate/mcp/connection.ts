import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import type { CommandBus } from '@nestjs/cqrs';
import { citeLimit, type Limits } from '../../platform/config/settings.js';
import { EgressError } from '../../platform/egress/egress-error.js';
import type { Keyring } from '../../platform/keys/keyring.js';
import { log } from '../../platform/telemetry/log.js';
import { VERSION } from '../../platform/version.js';
import { FetchWithCredential } from '../credentials/commands/fetch-with-credential.js';
import { Redactor } from '../credentials/model/redactor.js';
import type { Environment } from './model/mcp-server.dto.js';
import { environmentBinding, type McpServer } from './model/mcp-server.entity.js';

const CONNECT_TIMEOUT_MS = 30_000;
const FAREWELL_MS = 2000;

/** One MCP session with one server, over HTTP or with a program of its own. */
export class Connection {
  /** Knows every secret that the server has been given. */
  redactor = new Redactor([]);
  /** It takes no new requests. */
  isBroken = false;
  /** The requests that wait on it, each by the way to fail it. */
  readonly waiting = new Set<(error: unknown) => void>();
  readonly client: Promise<Client>;
  private transport: (Transport & { terminateSession?(): Promise<void> }) | undefined;

  constructor(
    private readonly server: McpServer,
    private readonly services: { commands: CommandBus; keyring: Keyring; limits: Limits },
  ) {
    this.client = this.connect();
    this.client.catch(() => (this.isBroken = true));
  }

  async close(): Promise<void> {
    this.isBroken = true;
    const farewell = this.transport?.terminateSession?.().catch(() => undefined);
    await Promise.race([farewell, sleep(FAREWELL_MS, undefined, { ref: false })]);
    await this.transport?.close();
  }

  /** The SDK is loaded on first use, which spares a server without MCP the time and memory. */
  private async connect(): Promise<Client> {
    const { url, command = '' } = this.server.spec;
    const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
    const client = new Client({ name: 'legation', version: VERSION });
    client.onclose = () => (this.isBroken = true);
    // The SDK only reports a reply that it had to drop, and would leave its request waiting.
    client.onerror = (error) => {
      if (!/The reply has more bytes|exceeded maximum size/.test(error.message)) return;
      const limit = citeLimit(this.services.limits, 'replyBytes');
      for (const fail of this.waiting)
        fail(new EgressError('too_large', `The reply has more bytes than the limit of ${limit}`));
    };
    this.transport = await (url === undefined ? this.overStdio(command) : this.overHttp(new URL(url)));
    await client.connect(this.transport, { timeout: CONNECT_TIMEOUT_MS });
    return client;
  }

  private async overHttp(url: URL) {
    const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/sdk/client/streamableHttp.js');
    const { tenantId, author, spec } = this.server;
    const options = { author, credential: spec.credential, timeoutMs: timeoutOf(this.server) + CONNECT_TIMEOUT_MS };
    return new StreamableHTTPClientTransport(url, {
      fetch: async (to, init = {}) => {
        // We take no requests or notices from the server, so only a GET that resumes a reply is made.
        if (init.method === 'GET' && !new Headers(init.headers).has('last-event-id'))
          return new Response(null, { status: 405 });
        const { response, redactor } = await this.services.commands.execute(
          new FetchWithCredential(tenantId, new URL(to), init, options),
        );
        this.redactor = this.redactor.with(redactor.secrets);
        return response;
      },
    });
  }

  /** Of our own environment, the SDK passes on only HOME, LOGNAME, PATH, SHELL, TERM and USER. */
  private async overStdio(command: string) {
    const { StdioClientTransport } = await import('@modelcontextprotocol/sdk/client/stdio.js');
    const { server, services } = this;
    const { env, secretEnv = {} } = JSON.parse(
      services.keyring.unseal(environmentBinding(server), server.sealed ?? ''),
    ) as Environment;
    this.redactor = new Redactor(Object.values(secretEnv).filter(Boolean));
    const { args, cwd } = server.spec;
    const transport = new StdioClientTransport({
      command,
      args,
      cwd,
      env: { ...env, ...secretEnv },
      stderr: 'pipe',
      maxBufferSize: services.limits.replyBytes,
    });
    transport.stderr?.on('data', (said) =>
      log.debug(
        { mcpServer: server.name, said: this.redactor.text(String(said)) },
        'an MCP server wrote to its standard error',
      ),
    );
    return transport;
  }
}

export function timeoutOf({ spec }: McpServer): number {
  return spec.timeoutMs ?? 60_000;
}
