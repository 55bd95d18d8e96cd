import type { LanguageModelV3Message, LanguageModelV3Prompt } from '@ai-sdk/provider';
import { stringify } from 'safe-stable-stringify';
import type { Reply } from '../../sdk/index.js';
import { failure } from '../sessions/model/events.js';
import { JobOver } from './job-over.js';
import type { Job, ModelSpec } from './job.js';
import { callModel, type ModelRequest } from './model-call.js';
import { jsonIn } from './output-schema.js';
import { fromCaller, fromHistory, fromUser } from './prompt.js';
import { type Said, textIn } from './provider/reading.js';
import { Supervisor } from './supervision/supervisor.js';
import { errorOutput } from './toolbox/tool-output.js';
import { argumentsIn, Toolbox, type Used } from './toolbox/toolbox.js';

type ToolCallSaid = Extract<Said[number], { type: 'tool-call' }>;

/** The model loop. All that it does goes through the Run API, so it is paused, resumed and budgeted like any agent. */
export async function converse(job: Job): Promise<Reply> {
  try {
    return await loop(job);
  } catch (error) {
    if (!(error instanceof JobOver)) throw error;
    return job.backstage.end(failure(error.code, error.message, error.detail));
  }
}

async function loop(job: Job): Promise<Reply> {
  const { run, spec, provider, validate } = job;
  const request = fromCaller(run.input, provider);
  const [history, toolbox] = await Promise.all([spec.maxHistoryBytes === 0 ? [] : run.history(), Toolbox.open(job)]);
  const prompt = [
    ...briefing(spec, toolbox),
    ...fromHistory(history.splice(0), provider, spec.maxHistoryBytes),
    request,
  ];
  const supervisor = new Supervisor(job);
  const setUp = { tools: toolbox.definitions, responseFormat: formatOf(job, toolbox) };

  for (;;) {
    const reply = await callModel(job, { prompt, ...setUp }, { step: 'model', streams: !validate, validate });
    const calls = reply.said.filter((part) => part.type === 'tool-call');
    const text = textIn(reply.said);
    if (calls.length > 0 || text.trim()) prompt.push(fromModel(reply.said));

    let stall: string | undefined;
    if (calls.length > 0) {
      stall = await useTools(job, calls, { prompt, toolbox, supervisor });
    } else if (text.trim()) {
      const verdict = await supervisor.review(reply);
      if (typeof verdict === 'string') {
        const data = { partial: verdict === 'partial' || undefined, callsOff: true as const };
        return job.backstage.end(
          { type: 'session.completed', data },
          validate && { data: jsonIn(text), mediaType: 'application/json' },
        );
      }
      prompt.push(verdict);
    } else if (reply.isTruncated) {
      throw new JobOver('model_failed', 'The model reached the limit on its output before it gave an answer');
    } else {
      prompt.push(fromUser('You gave no answer. Go on.'));
      stall = supervisor.watch.afterTurn([]);
    }
    if (stall) prompt.push(await supervisor.handleStall(stall));
  }
}

/** Makes one turn's calls at once, and adds their results to the prompt. Resolves to the stall, if there is one. */
async function useTools(
  { provider }: Job,
  calls: ToolCallSaid[],
  { prompt, toolbox, supervisor }: { prompt: LanguageModelV3Prompt; toolbox: Toolbox; supervisor: Supervisor },
): Promise<string | undefined> {
  const keyOf = ({ toolName, input }: ToolCallSaid) => stringify([toolName, argumentsIn(input) ?? input]);
  const repeated = supervisor.watch.beforeCalls(calls.map(keyOf));
  const skipped: Used = { output: errorOutput('It was not run, because you are repeating yourself') };
  const used = await Promise.all(
    calls.map(async (call) => ({ call, ...(repeated ? skipped : await toolbox.use(call.toolName, call.input)) })),
  );

  prompt.push({
    role: 'tool',
    content: used.map(({ call: { toolCallId, toolName }, output }) => ({
      type: 'tool-result',
      toolCallId,
      toolName,
      output,
    })),
  });
  for (const { answer, isInOutput } of used) if (answer && !isInOutput) prompt.push(fromCaller(answer, provider));
  if (used.some(({ answer }) => answer)) supervisor.startAfresh();
  const outcomes = used.map(({ call, output }) => ({
    call: keyOf(call),
    result: output.type === 'error-text' ? undefined : JSON.stringify(output),
  }));
  return repeated ?? supervisor.watch.afterTurn(outcomes);
}

function briefing({ instructions, rubric, outputSchema }: ModelSpec, { missing }: Toolbox): LanguageModelV3Message[] {
  const content = [
    instructions,
    rubric?.length && `Your final answer must cover:\n${rubric.map((item) => `- ${item}`).join('\n')}`,
    outputSchema && `Your final answer is JSON alone, valid under this schema: ${JSON.stringify(outputSchema)}`,
    missing.length &&
      `These tools cannot be reached now: ${missing.join(', ')}. If the request needs them, say that you cannot do it now.`,
  ]
    .filter(Boolean)
    .join('\n\n');
  return content ? [{ role: 'system', content }] : [];
}

/** Providers take only an object's schema. Servers such as Ollama enforce one on every token, which rules out a tool call. */
function formatOf({ spec: { outputSchema: schema }, provider }: Job, toolbox: Toolbox): ModelRequest['responseFormat'] {
  return schema?.type === 'object' && (provider.isHosted || !toolbox.hasOwnTools)
    ? { type: 'json', name: 'answer', schema }
    : undefined;
}

/** A provider takes back no empty text, and no name or arguments that it would not have taken from us. */
function fromModel(said: Said): LanguageModelV3Message {
  const content = said
    .filter((part) => part.type !== 'text' || part.text.trim())
    .map((part) =>
      part.type === 'tool-call'
        ? {
            ...part,
            toolName: part.toolName.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed',
            input: argumentsIn(part.input) ?? {},
          }
        : part,
    );
  return { role: 'assistant', content };
}
