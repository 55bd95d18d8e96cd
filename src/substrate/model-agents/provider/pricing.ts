import type { ModelPrice } from '@pydantic/genai-prices';
import type { ModelDto, PriceDto } from '../../agents/model/model.dto.js';
import { toNano } from '../../sessions/model/budget.js';
import type { MeteredSpend, Price } from '../../sessions/model/events.js';
import { baseUrlOf } from './provider.js';

/** `inputTokens` includes those read from the cache and those written to it. */
export type Tokens = Pick<MeteredSpend, 'inputTokens' | 'outputTokens' | 'cachedTokens' | 'cacheWriteTokens'>;

export type Pricer = (tokens: Tokens) => Pick<MeteredSpend, 'costNano' | 'price'>;

/** Undefined if the price is unknown. The list is the one that ships with the package, and is never fetched. */
export async function pricerOf(model: ModelDto): Promise<Pricer | undefined> {
  const { price } = model;
  if (price) return (tokens) => ({ costNano: toNano(costAt(price, tokens)), price: { source: 'agent', ...price } });

  const { calcPrice } = await import('@pydantic/genai-prices');
  const name = model.priceAs ?? model.name;
  // The host decides where it is a known one, since a model's price differs between those who serve it.
  const where = [{ providerApiUrl: baseUrlOf(model) }, {}].find((options) => calcPrice({}, name, options));
  return (
    where &&
    ((tokens) => {
      const { inputTokens, outputTokens, cachedTokens, cacheWriteTokens } = tokens;
      const usage = {
        input_tokens: inputTokens,
        output_tokens: outputTokens,
        cache_read_tokens: cachedTokens,
        cache_write_tokens: cacheWriteTokens,
      };
      const found = calcPrice(usage, name, where);
      return found ? { costNano: toNano(found.total_price), price: ratesOf(found.model_price, inputTokens) } : {};
    })
  );
}

function costAt(
  price: PriceDto,
  { inputTokens, outputTokens, cachedTokens = 0, cacheWriteTokens = 0 }: Tokens,
): number {
  const {
    inputPerMillionUsd: input,
    outputPerMillionUsd,
    cachedInputPerMillionUsd = input,
    cacheWritePerMillionUsd = input,
  } = price;
  const fresh = inputTokens - cachedTokens - cacheWriteTokens;
  return (
    (fresh * input +
      cachedTokens * cachedInputPerMillionUsd +
      cacheWriteTokens * cacheWritePerMillionUsd +
      outputTokens * outputPerMillionUsd) /
    1e6
  );
}

/** Some models cost more for every token once the input passes a length. */
function ratesOf(prices: ModelPrice, inputTokens: number): Price {
  const rate = (key: string) => {
    const price = prices[key];
    return typeof price === 'object'
      ? (price.tiers.findLast(({ start }) => inputTokens > start)?.price ?? price.base)
      : price;
  };
  return {
    source: 'genai-prices',
    inputPerMillionUsd: rate('input_mtok') ?? 0,
    outputPerMillionUsd: rate('output_mtok') ?? 0,
    cachedInputPerMillionUsd: rate('cache_read_mtok'),
    cacheWritePerMillionUsd: rate('cache_write_mtok'),
  };
}
