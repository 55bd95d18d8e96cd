import { Refusal } from '../platform/refusal.js';

/** A mistake of the user's gets its message alone; anything else is our fault, and gets its stack. */
export async function runCommand(command: () => Promise<void>): Promise<void> {
  try {
    await command();
  } catch (error) {
    console.error(error instanceof Refusal ? error.message : error instanceof Error ? error.stack : error);
    exit(1);
  }
}

/** A loaded agent module may hold the process open. Pipes are written asynchronously, so they are flushed first. */
export function exit(code: number): void {
  process.stdout.write('', () => process.stderr.write('', () => process.exit(code)));
}
