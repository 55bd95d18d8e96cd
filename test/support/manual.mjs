import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './server.mjs';

/** The first code block under a heading of the manual, so that a test runs what the reader is told to. */
export function codeIn(page, heading) {
  const sections = readFileSync(join(ROOT, 'docs', page), 'utf8').split(/^## /m);
  const code = /^```\w+\n(.*?)^```/ms.exec(sections.find((text) => text.startsWith(`${heading}\n`)) ?? '')?.[1];
  if (!code) throw new Error(`docs/${page} has no code under "${heading}"`);
  return code;
}
