import { Command, CommandHandler } from '@nestjs/cqrs';
import { Settings } from '../../../platform/config/settings.js';
import { pemOf } from '../../../platform/pki/pem.js';
import { DOMAIN_RULE, isTrustDomain } from '../../../platform/pki/spiffe-id.js';
import { invalidField } from '../../../platform/refusal.js';
import type { Change, Saved } from '../../admin/change.js';
import { rootsIn } from '../bundle-formats.js';
import { PartnerBundle } from '../model/partner-bundle.entity.js';
import type { TrustBundleDto } from '../model/trust-bundle.dto.js';

/** Creates or replaces a partner's bundle. */
export class PutTrustBundle extends Command<Saved<PartnerBundle>> {
  constructor(
    readonly change: Change,
    readonly domain: string,
    readonly body: TrustBundleDto,
  ) {
    super();
  }
}

@CommandHandler(PutTrustBundle)
export class PutTrustBundleHandler {
  constructor(private readonly settings: Settings) {}

  async execute({ change, domain: name, body }: PutTrustBundle) {
    if (!isTrustDomain(name)) throw invalidField('', `the name ${DOMAIN_RULE}`);
    if (name === this.settings.ca?.domain)
      throw invalidField('', `${name} is this server's own trust domain, whose roots are always those of its CA`);
    const spec = { pem: pemOf(rootsIn(body)) };
    return change.save(PartnerBundle, await change.manager.findOneBy(PartnerBundle, { name }), { name, spec });
  }
}
