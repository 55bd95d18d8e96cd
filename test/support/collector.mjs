import { json } from 'node:stream/consumers';
import { listen } from './net.mjs';

const plain = (attributes = []) =>
  Object.fromEntries(
    attributes.map(({ key, value }) => {
      const [given] = Object.values(value);
      return [key, given.values?.map(({ stringValue }) => stringValue) ?? given];
    }),
  );

/** Takes spans over OTLP. `env` points a server at it. */
export async function startCollector() {
  const spans = [];
  const server = await listen(async (request, response) => {
    const { resourceSpans = [] } = await json(request).catch(() => ({}));
    for (const { resource, scopeSpans } of resourceSpans)
      for (const span of scopeSpans.flatMap((scope) => scope.spans))
        spans.push({ ...span, attributes: plain(span.attributes), resource: plain(resource.attributes) });
    response.writeHead(200, { 'content-type': 'application/json' }).end('{}');
  });
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: server.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_BSP_SCHEDULE_DELAY: '50',
  };
  /** Each span of a trace as the names on the way down to it, sorted. */
  const paths = (traceId) => {
    const pathOf = (span) => {
      const parent = spans.find(({ spanId }) => spanId === span.parentSpanId);
      return parent ? `${pathOf(parent)} > ${span.name}` : span.name;
    };
    return spans
      .filter((span) => span.traceId === traceId)
      .map(pathOf)
      .sort();
  };
  return { close: server.close, env, spans, paths };
}
