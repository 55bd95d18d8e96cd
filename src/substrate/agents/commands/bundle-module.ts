import { Command, CommandHandler } from '@nestjs/cqrs';
import type { Bundle } from '../model/bundle.js';
import { openModule } from '../open-module.js';

/** Bundles the module at an absolute path, and loads it once to prove that it is an agent. */
export class BundleModule extends Command<Bundle> {
  constructor(readonly path: string) {
    super();
  }
}

@CommandHandler(BundleModule)
export class BundleModuleHandler {
  async execute({ path }: BundleModule): Promise<Bundle> {
    return (await openModule(path, 'check')).bundle;
  }
}
