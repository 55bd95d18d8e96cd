import type {
  LanguageModelV3FinishReason,
  LanguageModelV3ReasoningPart,
  LanguageModelV3StreamPart,
  LanguageModelV3TextPart,
  LanguageModelV3ToolCallPart,
  LanguageModelV3Usage,
  SharedV3ProviderMetadata,
} from '@ai-sdk/provider';

type Passage = LanguageModelV3TextPart | LanguageModelV3ReasoningPart;

/** What the model said, as it must be given back. A tool call's `input` is still the text that it wrote. */
export type Said = (Passage | (LanguageModelV3ToolCallPart & { input: string }))[];

/** Puts a streamed reply together. */
export class Reading {
  readonly said: Said = [];
  finish: LanguageModelV3FinishReason | undefined;
  usage: LanguageModelV3Usage | undefined;
  response: { id?: string; modelId?: string } | undefined;
  /** How much the model has written, of any kind. */
  characters = 0;
  private readonly passages = new Map<string, Passage>();

  constructor(private readonly onText: (text: string) => void) {}

  get isWhole(): boolean {
    const { unified, raw } = this.finish ?? { unified: 'error' };
    return unified !== 'error' && (unified !== 'other' || raw !== undefined);
  }

  take(part: LanguageModelV3StreamPart): void {
    if (part.type === 'error') throw part.error;
    if ('delta' in part) this.characters += part.delta.length;
    if (part.type === 'response-metadata') this.response = part;
    if (part.type === 'finish') [this.finish, this.usage] = [part.finishReason, part.usage];
    if (part.type === 'tool-call') {
      const { toolCallId, toolName, input, providerMetadata: providerOptions } = part;
      this.said.push({ type: 'tool-call', toolCallId, toolName, input, providerOptions });
    }
    if (part.type === 'text-delta' && part.delta) this.onText(part.delta);
    if (part.type === 'text-start' || part.type === 'text-delta' || part.type === 'text-end') this.extend('text', part);
    if (part.type === 'reasoning-start' || part.type === 'reasoning-delta' || part.type === 'reasoning-end')
      this.extend('reasoning', part);
  }

  /** The metadata has the signature without which a provider will not take its model's reasoning back. */
  private extend(
    type: Passage['type'],
    part: { type: string; id: string; delta?: string; providerMetadata?: SharedV3ProviderMetadata },
  ): void {
    const key = `${type} ${part.id}`;
    let passage = part.type.endsWith('-start') ? undefined : this.passages.get(key);
    if (!passage) {
      passage = type === 'text' ? { type: 'text', text: '' } : { type: 'reasoning', text: '' };
      this.passages.set(key, passage);
      this.said.push(passage);
    }
    passage.text += part.delta ?? '';
    passage.providerOptions = part.providerMetadata ?? passage.providerOptions;
  }
}

export function textIn(said: Said): string {
  return said.map((part) => (part.type === 'text' ? part.text : '')).join('');
}
