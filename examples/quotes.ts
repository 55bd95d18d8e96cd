import type { Run } from 'legation';

export type Order = { terms: 'standard' | 'contract'; skus: string[] };

/** One price for each item of the order, or null for an item that is not sold. */
export type Quote = { unitCents: (number | null)[] };

type PriceList = { listPriceCents: Record<string, number>; contractDiscountPercent: number };

export default async function quote(run: Run<PriceList>) {
  const order = run.input.parts.find((part) => 'data' in part)?.data as Partial<Order> | undefined;
  if (!Array.isArray(order?.skus))
    return run.fail('Send a data part such as { "terms": "standard", "skus": ["BOLT-M8"] }');

  const prices = new Map(Object.entries(run.config.listPriceCents));
  const percent = 100 - (order.terms === 'contract' ? run.config.contractDiscountPercent : 0);
  const unitCents = order.skus.map((sku) => {
    const listed = prices.get(sku);
    return listed === undefined ? null : Math.round((listed * percent) / 100);
  });
  return { data: { unitCents } satisfies Quote };
}
