import type { Redactor } from '../../credentials/model/redactor.js';
import { joinText, type StoredPart, textOf } from '../../sessions/model/content.js';

/** Text parts if there are any, and otherwise data as JSON and files by their URLs. */
export function asText(parts: StoredPart[]): string {
  const others = () =>
    parts.flatMap((part) => ('data' in part ? [JSON.stringify(part.data)] : 'url' in part ? [part.url] : []));
  return textOf(parts) || others().join('\n');
}

/** Chunks are joined first, because a secret may span two of them. */
export function redacted(parts: StoredPart[], redactor: Redactor): StoredPart[] {
  return joinText(parts).map((part) => redactedPart(part, redactor));
}

function redactedPart(part: StoredPart, redactor: Redactor): StoredPart {
  const members = Object.entries(part).map(([key, value]: [string, unknown]) => [
    key,
    key === 'base64' ? redactor.bytes(Buffer.from(String(value), 'base64')).toString('base64') : redactor.json(value),
  ]);
  return Object.fromEntries(members) as StoredPart;
}

/** Keeps the parts apart, unless a secret spans two of them. */
export function redactedWhole(parts: StoredPart[], redactor: Redactor): StoredPart[] {
  if (redactor.secrets.length === 0) return [...parts];
  const apart = parts.map((part) => redactedPart(part, redactor));
  return joinText(apart).some((part) => 'text' in part && redactor.text(part.text) !== part.text)
    ? redacted(parts, redactor)
    : apart;
}
