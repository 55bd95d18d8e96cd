import {
  type Attributes,
  type Context,
  context,
  defaultTextMapGetter,
  defaultTextMapSetter,
  ROOT_CONTEXT,
  type Span,
  type SpanOptions,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import { VERSION } from '../version.js';

/** W3C trace context, as it is stored and sent. */
export type TraceHeaders = { traceparent?: string; tracestate?: string };

const propagator = new W3CTraceContextPropagator();
const tracer = trace.getTracer('legation', VERSION);

/**
 * A place in a trace. It is handed on explicitly, because an ambient context would slow every promise. With no
 * exporter nothing is recorded, and a caller's trace context is still passed on.
 */
export class Trace {
  private constructor(
    private readonly context: Context,
    private readonly span?: Span,
  ) {}

  /** Headers that are malformed count as absent. */
  static continuing(headers: object = {}): Trace {
    return new Trace(propagator.extract(ROOT_CONTEXT, headers, defaultTextMapGetter));
  }

  get id(): string | undefined {
    return traceIdIn(this.headers);
  }

  /** Undefined outside any trace. */
  get headers(): TraceHeaders | undefined {
    const headers: TraceHeaders = {};
    propagator.inject(this.context, headers, defaultTextMapSetter);
    return headers.traceparent ? headers : undefined;
  }

  begin(name: string, options?: SpanOptions): Trace {
    const span = tracer.startSpan(name, options, this.context);
    return new Trace(trace.setSpan(this.context, span), span);
  }

  /** Makes this the parent of what an agent's own instrumentation records. */
  enter<T>(work: () => T): T {
    return context.with(this.context, work);
  }

  /** A span around `work`, which has failed if that rejects. */
  async around<T>(name: string, options: SpanOptions, work: (trace: Trace) => Promise<T>): Promise<T> {
    const inner = this.begin(name, options);
    try {
      return await inner.enter(() => work(inner));
    } catch (error) {
      inner.fail(error instanceof Error ? error.name : '_OTHER');
      throw error;
    } finally {
      inner.end();
    }
  }

  note(attributes: Attributes): void {
    this.span?.setAttributes(attributes);
  }

  /** Only the kind is recorded: an error's message may hold content. */
  fail(kind: string): void {
    this.span?.setAttribute('error.type', kind).setStatus({ code: SpanStatusCode.ERROR });
  }

  end(): void {
    this.span?.end();
  }
}

export function traceIdIn(headers: TraceHeaders | undefined): string | undefined {
  return headers?.traceparent?.split('-')[1];
}
