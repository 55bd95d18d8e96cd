import { Counter, Gauge, Histogram, Registry } from 'prom-client';

/** Every label's values come from a fixed list in the code, never from a name that a user chose. */
export const registry = new Registry();

const PREFIX = 'legation_';
const registers = [registry];

export function counter<Label extends string>(name: string, help: string, labelNames: Label[] = []) {
  return new Counter({ name: PREFIX + name, help, labelNames, registers });
}

export function histogram<Label extends string>(
  name: string,
  help: string,
  buckets: number[],
  labelNames: Label[] = [],
) {
  return new Histogram({ name: PREFIX + name, help, buckets, labelNames, registers });
}

/** `read` is asked at each scrape. A reading that fails is left out, and fails no other. */
export function gauge(name: string, help: string, read: () => number | undefined | Promise<number | undefined>): void {
  new Gauge({
    name: PREFIX + name,
    help,
    registers,
    async collect() {
      const value = await Promise.resolve()
        .then(read)
        .catch(() => undefined);
      if (value === undefined) this.remove();
      else this.set(value);
    },
  });
}

/** A series that begins at its first event hides that event from `rate`, so these begin at zero. */
export function outcomes<Value extends string>(name: string, help: string, label: string, values: readonly Value[]) {
  const metric = counter(name, help, [label]);
  for (const value of values) metric.inc({ [label]: value }, 0);
  return (value: Value, amount = 1) => metric.inc({ [label]: value }, amount);
}
