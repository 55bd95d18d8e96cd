#!/usr/bin/env node
import { Command } from 'commander';
import { VERSION } from '../platform/version.js';
import type { ApiOptions } from './api.js';
import { exit, runCommand } from './run-command.js';
import type { WorkerOptions } from './worker.js';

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
  .option('--dry-run', 'show the difference, and change nothing')
  .option('--prune', 'also remove rows that the file wrote and no longer has')
  .action(async (file: string | undefined, options: { config: string; dryRun?: boolean; prune?: boolean }) => {
    await (await import('./apply.js')).apply(file ?? options.config, options);
    exit(0);
  });

program
  .command('verify')
  .description('check every chain in the journal, and every session row against its events; exit 1 if any is broken')
  .action(async () => exit((await (await import('./verify.js')).verify()) ? 0 : 1));

program
  .command('worker')
  .description('run agents of kind worker on this machine, for a server')
  .requiredOption('--agent <tenant/agent=module...>', 'what to run; it may be given more than once')
  .option('--server <url>', 'where to enroll (default: LEGATION_SERVER)')
  .option('--token <token>', 'an enrollment token, needed only the first time (default: LEGATION_ENROLLMENT_TOKEN)')
  .option('--concurrency <count>', 'sessions at once', '100')
  .option('--address <host:port>', 'the worker wire, for an identity that was provisioned by hand')
  .option('--cert <file>', 'that identity')
  .option('--key <file>', 'its private key')
  .option('--bundle <file>', "its trust domain's roots")
  .action(async (options: WorkerOptions) => {
    await (await import('./worker.js')).worker(options);
    exit(0);
  });

const client = (name: string) =>
  program
    .command(name)
    .option('--server <url>', "the server (default: LEGATION_SERVER, or the one of this directory's settings)")
    .option('--token <token>', "a bearer token (default: LEGATION_TOKEN, or the operator's)")
    .option('--json', "print the API's own JSON");
const reader = (name: string) => client(name).option('--tenant <name>', "whose runs, with the operator's token");

reader('logs')
  .description("print a run's events, or a tenant's")
  .argument('[run]')
  .option('--types <list>', 'only these event types, with commas between them')
  .option('-f, --follow', 'keep printing; a run is followed to its end')
  .action(async (run: string | undefined, options: ApiOptions) => (await import('./logs.js')).logs(run, options));

reader('usage')
  .description("print a run's spend, or a tenant's")
  .argument('[run]')
  .option('--from <date>', 'a UTC date or an RFC 3339 time')
  .option('--to <date>', 'the same; a date is included')
  .option('--group-by <list>', 'any of agent, client, model, peer and day (default: agent)')
  .option('--csv', 'print the groups as CSV')
  .action(async (run: string | undefined, options: ApiOptions) => (await import('./usage.js')).usage(run, options));

reader('trace')
  .description('print a run and its hops as a tree, with the cost and time of each')
  .argument('<run>')
  .action(async (run: string, options: ApiOptions) => (await import('./trace.js')).trace(run, options));

reader('audit')
  .description(
    "print a tenant's admin changes, refusals and runs as JSON Lines; without --tenant, the deployment's changes",
  )
  .option('--from <date>', 'a UTC date or an RFC 3339 time')
  .option('--to <date>', 'the same; a date is included')
  .option('--actor <name>', "a client's name, or operator")
  .action(async (options: ApiOptions) => (await import('./audit.js')).audit(options));

client('keys')
  .description("list the deployment's keys, or rotate one")
  .option('--rotate <purpose>', 'master, journal, signatures, tokens, sealing or client-secrets')
  .action(async (options: ApiOptions) => (await import('./keys.js')).keys(options));

await runCommand(async () => void (await program.parseAsync()));
