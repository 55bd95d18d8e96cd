import { isRecord } from '../../../platform/json.js';
import type { JsonObject } from '../../../sdk/index.js';

const COMBINATORS = ['anyOf', 'oneOf', 'allOf'];

/**
 * Providers want a tool's schema to be one object with `properties`, and refuse the whole request over any other.
 * What this loosens, the tool's own server still checks.
 */
export function plainSchema(schema: JsonObject): JsonObject {
  const branches = COMBINATORS.flatMap((key) => (Array.isArray(schema[key]) ? schema[key] : []));
  const properties = [...branches, schema].flatMap((part) =>
    isRecord(part) && isRecord(part.properties) ? Object.entries(part.properties) : [],
  );
  const rest = Object.entries(schema).filter(([key]) => ![...COMBINATORS, 'enum', 'not'].includes(key));
  return { ...Object.fromEntries(rest), properties: Object.fromEntries(properties) };
}
