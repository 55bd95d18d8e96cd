import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { CommandBus } from '@nestjs/cqrs';
import { invalidField, messageOf } from '../platform/refusal.js';
import type { Change } from '../substrate/admin/change.js';
import { parseBody } from '../substrate/admin/validation.js';
import { PutTrustBundle } from '../substrate/pki/commands/put-trust-bundle.js';
import { PartnerBundle } from '../substrate/pki/model/partner-bundle.entity.js';
import { TrustBundleDto } from '../substrate/pki/model/trust-bundle.dto.js';
import { Problems } from './tenant-declaration.js';

export type TrustDeclaration = Map<string, TrustBundleDto>;

/** Here a bundle may also be `{ file }`, which is read now. */
export async function parseTrustBundles(
  declared: unknown,
  directory: string,
  problems: Problems,
): Promise<TrustDeclaration> {
  const bundles: TrustDeclaration = new Map();
  for (const [domain, body] of problems.entries(['trustBundles'], declared)) {
    await problems.under(['trustBundles', domain], async () => {
      const { file, ...rest } = Object.fromEntries(problems.entries(['trustBundles', domain], body));
      if (file !== undefined && (typeof file !== 'string' || 'pem' in rest))
        throw invalidField('file', 'must be a path, and stand in place of pem');
      const read = file && { pem: await readPem(resolve(directory, file)) };
      bundles.set(domain, parseBody(TrustBundleDto, { ...rest, ...read }, { fromText: true, siblings: ['file'] }));
    });
  }
  return bundles;
}

function readPem(path: string): Promise<string> {
  return readFile(path, 'utf8').catch((error: unknown) => {
    throw invalidField('file', `could not be read: ${messageOf(error)}`);
  });
}

export async function applyTrustBundles(
  commands: CommandBus,
  change: Change,
  bundles: TrustDeclaration,
  prunes?: boolean,
): Promise<void> {
  const problems = new Problems();
  for (const [domain, body] of bundles)
    await problems.under(['trustBundles', domain], () => commands.execute(new PutTrustBundle(change, domain, body)));
  problems.raise();
  for (const row of prunes ? await change.manager.findBy(PartnerBundle, { managedBy: 'file' }) : [])
    if (!bundles.has(row.name)) await change.remove(PartnerBundle, row);
}
