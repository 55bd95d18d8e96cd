import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/sdk/types.js';
import type { Json } from '../../sdk/index.js';
import type { Redactor } from '../credentials/model/redactor.js';
import type { StoredPart } from '../sessions/model/content.js';
import type { StoredCallResult } from '../sessions/model/events.js';
import { type ClipLimits, Clipper } from '../tools/model/clip.js';
import { asText, redacted } from '../tools/model/result-parts.js';

function partOf(block: ContentBlock): StoredPart {
  switch (block.type) {
    case 'text':
      return { text: block.text };
    case 'image':
    case 'audio':
      return { base64: block.data, mediaType: block.mimeType };
    case 'resource_link':
      return { url: block.uri, filename: block.name, ...(block.mimeType && { mediaType: block.mimeType }) };
    case 'resource': {
      const { resource } = block;
      const about = { filename: resource.uri, ...(resource.mimeType && { mediaType: resource.mimeType }) };
      return 'text' in resource ? { text: resource.text, ...about } : { base64: resource.blob, ...about };
    }
  }
}

export function mcpResultOf(
  { content, structuredContent, isError }: CallToolResult,
  redactor: Redactor,
  limits: ClipLimits,
): StoredCallResult {
  const given = content.map(partOf);
  // Adjacent texts will be joined, and these are not chunks of one.
  for (const [index, part] of given.entries())
    if ('text' in part && 'text' in (given[index + 1] ?? {})) part.text += '\n';
  if (structuredContent) given.push({ data: structuredContent as Json });

  const clipper = new Clipper(limits);
  const parts = clipper.artifact(redacted(given, redactor));
  const text = asText(parts);
  const outcome = isError
    ? { status: 'failed' as const, reason: clipper.text(text) || 'The tool failed' }
    : { status: 'completed' as const };
  return { ...outcome, text, parts, ...(clipper.hasDropped && { dropped: clipper.dropped }) };
}
