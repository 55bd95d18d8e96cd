import { CommandHandler } from '@nestjs/cqrs';
import { randomSecret } from '../../../platform/config/secrets.js';
import { Keyring } from '../../../platform/keys/keyring.js';
import { invalidField } from '../../../platform/refusal.js';
import { type Collection, findRow, PutRow } from '../../admin/collection.js';
import { hashSecret } from '../client-secret.js';
import { ClientDto } from '../model/client.dto.js';
import { Client } from '../model/client.entity.js';

export class PutClient extends PutRow<Client, ClientDto> {}

export const CLIENTS: Collection<Client, ClientDto> = {
  name: 'clients',
  entity: Client,
  body: ClientDto,
  put: PutClient,
};

@CommandHandler(PutClient)
export class PutClientHandler {
  constructor(private readonly keyring: Keyring) {}

  async execute({ change, tenantId, name, body: { secret: given, ...spec } }: PutClient) {
    if (given === undefined && change.source === 'file') throw invalidField('secret', 'is required');
    const existing = await findRow(change.manager, Client, tenantId, name);
    if (given === undefined && existing) return change.save(Client, existing, { ...existing, spec });

    const secret = given ?? randomSecret();
    const secretHash = hashSecret(this.keyring, { tenantId, name }, secret);
    const saved = await change.save(Client, existing, { tenantId, name, spec, secretHash });
    return given === undefined ? { ...saved, secret } : saved;
  }
}
