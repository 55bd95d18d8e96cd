import { CommandBus } from '@nestjs/cqrs';
import { AppModule } from '../app.module.js';
import { ApplyFile } from '../manifest/commands/apply-file.js';
import { withApplication } from './application.js';
import { printable, printJson } from './print.js';

export async function apply(
  file: string,
  { dryRun, prune, json }: { dryRun?: boolean; prune?: boolean; json?: boolean },
): Promise<void> {
  const changes = await withApplication(AppModule, (app) =>
    app.get(CommandBus).execute(new ApplyFile(file, { dryRun, prunes: prune })),
  );
  if (json) return printJson(changes);
  for (const { action, row, details } of changes) {
    console.log(`${action} ${row}`);
    if (dryRun || action === 'kept') for (const line of details) console.log(`  ${printable(line)}`);
  }
  if (dryRun)
    console.log(changes.length > 0 ? 'That was a dry run: nothing has been changed.' : 'Nothing would change.');
  else if (changes.length === 0) console.log('Nothing changed.');
}
