#!/usr/bin/env node
import { Command } from 'commander';
import { VERSION } from '../platform/version.js';
import { exit, runCommand } from './run-command.js';

// Each verb is imported when it is run, so that `--help` does not load the server.
const program = new Command('legation').description('A multi-tenant A2A federation server').version(VERSION);

program
  .command('serve')
  .description('migrate, apply the file and listen')
  .option('-c, --config <file>', 'the file to apply (default: ./legation.yaml, if there is one)')
  .option('--no-apply', 'serve what the database has')
  .action(async (options: { config?: string; apply: boolean }) => (await import('./serve.js')).serve(options));

program
  .command('migrate')
  .description('bring the database schema up to date')
  .action(async () => {
    await (await import('./migrate.js')).migrate();
    exit(0);
  });

program
  .command('apply')
  .description('apply the file: all of it, or nothing')
  .argument('[file]', 'the same as --config')
  .option('-c, --config <file>', 'the file to apply', 'legation.yaml')
  .action(async (file: string | undefined, { config }: { config: string }) => {
    await (await import('./apply.js')).apply(file ?? config);
    exit(0);
  });

program
  .command('verify')
  .description('check every chain in the journal, and every session row against its events; exit 1 if any is broken')
  .action(async () => exit((await (await import('./verify.js')).verify()) ? 0 : 1));

await runCommand(async () => void (await program.parseAsync()));
