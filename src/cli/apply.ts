import { CommandBus } from '@nestjs/cqrs';
import { AppModule } from '../app.module.js';
import { ApplyFile } from '../manifest/commands/apply-file.js';
import { withApplication } from './application.js';

export async function apply(file: string): Promise<void> {
  const changes = await withApplication(AppModule, (app) => app.get(CommandBus).execute(new ApplyFile(file)));
  console.log(changes.map(({ action, row }) => `${action} ${row}`).join('\n') || 'Nothing changed.');
}
