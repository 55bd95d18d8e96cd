import { request } from 'undici';
import { adminToken } from '../platform/config/secrets.js';
import { loadSettings } from '../platform/config/settings.module.js';
import { lockHolder } from '../platform/database/data-dir-lock.js';
import { isRecord } from '../platform/json.js';
import { invalidField, messageOf, Refusal } from '../platform/refusal.js';
import { printable } from './print.js';

export interface ApiOptions {
  server?: string;
  token?: string;
  tenant?: string;
  json?: boolean;
}

type Parameters = Record<string, string | undefined>;

/** A running server's HTTP API. */
export class Api {
  private constructor(
    private readonly url: string,
    private readonly token: string,
    private readonly tenant: string | undefined,
  ) {}

  /** By default, the server of this directory's settings, as its operator. */
  static async open({ server, token, tenant }: ApiOptions): Promise<Api> {
    const settings = await loadSettings();
    const holder = settings.databaseUrl ? undefined : lockHolder(settings.dataDir);
    const bearer = token || process.env.LEGATION_TOKEN || settings.adminToken || (holder && adminToken(settings));
    if (!bearer)
      throw new Refusal('unauthenticated', 'Give a token with --token, LEGATION_TOKEN or LEGATION_ADMIN_TOKEN');
    const url = server || process.env.LEGATION_SERVER || holder?.url || settings.localUrl;
    if (!/^https?:$/.test(URL.parse(url)?.protocol ?? ''))
      throw invalidField('--server', 'must be an http or https URL');
    return new Api(url.replace(/\/+$/, ''), bearer, tenant);
  }

  async ask<Reply>(method: 'GET' | 'POST', path: string, parameters: Parameters = {}): Promise<Reply> {
    const query = Object.fromEntries(
      Object.entries({ tenant: this.tenant, ...parameters }).filter(([, value]) => value !== undefined),
    );
    const headers = { authorization: `Bearer ${this.token}` };
    const { statusCode, body } = await request(this.url + path, { method, query, headers, headersTimeout: 0 }).catch(
      (error: unknown) => {
        throw new Refusal('unavailable', `The server at ${this.url} did not answer: ${messageOf(error)}`);
      },
    );
    const reply = await body.json().catch(() => undefined);
    if (statusCode === 200 && reply !== undefined) return reply as Reply;
    const detail = isRecord(reply) && typeof reply.detail === 'string' ? printable(reply.detail) : 'is it Legation?';
    throw new Refusal('unavailable', `The server at ${this.url} answered HTTP ${statusCode}: ${detail}`);
  }
}
