import type { Part, Run } from 'legation';
import type { Order, Quote } from './quotes.js';

const LINE = /^(\d{1,9}) ?x (\S+) ?@ ?(\d{1,9}\.\d\d) ?= ?(\d{1,12}\.\d\d)$/i;
const TOTAL = /^total:? ?(\d{1,12}\.\d\d)$/i;

const cents = (amount = '') => Math.round(Number(amount) * 100);
const money = (amount: number) => (amount / 100).toFixed(2);

function textOf(part: Part): string {
  if ('bytes' in part) return new TextDecoder().decode(part.bytes);
  return 'text' in part ? part.text : '';
}

function readInvoice(document: string) {
  const rows = document.split(/[\r\n]+/).map((row) => row.replace(/\s+/g, ' ').trim());
  const lines = rows
    .map((row) => LINE.exec(row))
    .filter((match) => match !== null)
    .map(([, quantity, sku = '', unit, amount]) => ({
      sku,
      quantity: Number(quantity),
      unit: cents(unit),
      amount: cents(amount),
    }));
  const total = rows.map((row) => TOTAL.exec(row)?.[1]).findLast(Boolean);
  const unreadable = rows.find((row) => /^\d+ ?x /i.test(row) && !LINE.test(row));
  return { lines, unreadable, total: total === undefined ? undefined : cents(total) };
}

export default async function checkInvoice(run: Run) {
  const { lines, total, unreadable } = readInvoice(run.input.parts.map(textOf).join('\n'));
  if (unreadable)
    return run.fail(`Cannot read "${unreadable.slice(0, 80)}". Write it as "400 x BOLT-M8 @ 0.12 = 48.00"`);
  if (lines.length === 0 || total === undefined) {
    return run.fail('An invoice needs lines such as "400 x BOLT-M8 @ 0.12 = 48.00", and one such as "Total: 48.00"');
  }

  let question = `The invoice comes to ${money(total)}. Was it ordered on standard or contract terms?`;
  let terms: Order['terms'] | undefined;
  while (!terms) {
    const { text } = await run.ask(question);
    terms = (['standard', 'contract'] as const).find((word) => text.trim().toLowerCase() === word);
    question = 'Please answer "standard" or "contract".';
  }

  run.progress('Asking Globex for its prices');
  const order: Order = { terms, skus: lines.map(({ sku }) => sku) };
  const result = await run.call('a2a:globex', { message: { data: order } });
  const quote = result.parts.find((part) => 'data' in part)?.data as Quote | undefined;
  if (result.status !== 'completed' || !quote)
    return run.fail(`Globex gave no quote (${result.status}): ${result.reason ?? ''}`);

  const findings: string[] = [];
  let due = 0;
  for (const [index, { sku, quantity, unit, amount }] of lines.entries()) {
    const quoted = quote.unitCents[index] ?? null;
    if (quantity * unit !== amount)
      findings.push(`${sku}: ${quantity} x ${money(unit)} is ${money(quantity * unit)}, not ${money(amount)}`);
    if (quoted === null) findings.push(`${sku}: Globex does not sell it`);
    else if (quoted !== unit)
      findings.push(`${sku}: billed at ${money(unit)}, but the ${terms} price is ${money(quoted)}`);
    due += quantity * (quoted ?? 0);
  }
  const sum = lines.reduce((subtotal, { amount }) => subtotal + amount, 0);
  if (sum !== total) findings.push(`The lines add up to ${money(sum)}, not ${money(total)}`);

  const verdict =
    findings.length === 0
      ? `The invoice is right: pay ${money(total)}.`
      : `Pay ${money(due)}; the invoice asks for ${money(total)}.`;
  return [{ text: [verdict, ...findings].join('\n') }, { data: { invoiced: money(total), due: money(due), findings } }];
}
