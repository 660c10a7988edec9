import { randomInt } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { hasCode, messageOf, YnuoError } from '../../core/errors.js';
import { isObject, type JsonObject } from '../../core/json.js';
import type { Agent } from '../../define/agents/agent.js';
import { complete } from '../../platform/model/complete.js';
import {
  type ModelConfig,
  type Role,
  resolveEmbeddingModel,
  resolveModel,
  windowOf,
  withFallbacks,
} from '../../platform/model/config.js';
import { embed } from '../../platform/model/embeddings.js';
import { endpointOf } from '../../platform/model/endpoint.js';
import type { Message, ModelRequest, Reply } from '../../platform/model/messages.js';
import { readJson } from '../../platform/model/read-json.js';
import { countTokens } from '../../platform/model/tokens.js';
import { Truncated } from '../../platform/model/usage.js';
import { askForJson } from '../../platform/model/wire/request.js';
import { pluralise } from '../../report/format.js';
import { type Finding, failed, type Outcome, ok, runCheck, skipped, warning } from './finding.js';

interface UsedModel {
  config: ModelConfig;
  kind: 'language' | 'embedding';
  /** Only an executor is offered tools. */
  callsTools: boolean;
}

const roles: Role[] = ['planner', 'executor', 'reflector', 'observer'];

/** Each model that the agents may use, once, with the fallbacks. `findings` has the agents whose model is not known. */
export function findModels(agents: Agent[], context?: JsonObject): { models: UsedModel[]; findings: Finding[] } {
  const models: UsedModel[] = [];
  const findings: Finding[] = [];
  const add = (first: ModelConfig | undefined, kind: UsedModel['kind'], callsTools = false): void => {
    for (const { fallback: _, ...config } of first ? withFallbacks(first) : []) {
      const known = models.find((model) => model.kind === kind && isSame(model.config, config));
      if (known) known.callsTools ||= callsTools;
      else models.push({ config, kind, callsTools });
    }
  };

  for (const agent of agents) {
    const check = `Model of ${agent.name}`;
    try {
      add(resolveEmbeddingModel(agent.embeddingModel), 'embedding');
      const settled = { ...agent, model: askedOnce(agent.model) };
      const chosen = roles.map((role) => resolveModel(modelOptionFor(settled, role), role, context ?? {}));
      for (const [index, role] of roles.entries()) add(chosen[index], 'language', role === 'executor');
      if (chosen.some(Boolean)) continue;
      const remedy = 'For goals, set OPENAI_API_KEY, or OPENAI_BASE_URL and YNUO_MODEL, or give the agent a model.';
      findings.push({ check, ...warning(`It has none, so it runs only plans and templates of tool calls. ${remedy}`) });
    } catch (error) {
      const needsContext = !context && roles.some((role) => typeof modelOptionFor(agent, role) === 'function');
      const message = messageOf(error);
      findings.push({
        check,
        ...(needsContext
          ? warning(`${message} It had no context, so give it a task's with --context.`)
          : failed(message)),
      });
    }
  }
  return { models, findings };
}

/** An AI SDK model hides its address and key, so only the same object is known to be the same model. */
function isSame(a: ModelConfig, b: ModelConfig): boolean {
  return a.provider === b.provider && isDeepStrictEqual(a, b);
}

/** A function may make a new AI SDK model at each call, and each would be checked and billed. */
function askedOnce(option: Agent['model']): Agent['model'] {
  if (typeof option !== 'function') return option;
  let choice: ReturnType<typeof option> | undefined;
  return (context) => (choice ??= option(context));
}

function modelOptionFor({ model, observer }: Agent, role: Role): Agent['model'] {
  return (role === 'observer' && typeof observer === 'object' ? observer.model : undefined) ?? model;
}

/** Past the 4,096 tokens at which local servers truncate by default, and still a cent or two at most providers. */
const smallPrompt = 6_000;
/** Leaves room for the reply, and for a tokenizer that counts differently. */
const shareOfWindow = 0.7;
const filler = 'Another ordinary afternoon passed at the warehouse, and nothing important happened there.\n';

/** After one of these, further requests would only fail in the same way. */
const outageCodes = ['model_unavailable', 'model_auth', 'model_quota', 'model_not_found', 'invalid_model'];

const sumSchema = {
  type: 'object',
  properties: { sum: { type: 'integer' } },
  required: ['sum'],
  additionalProperties: false,
};

const weatherTool = {
  name: 'get_weather',
  description: 'Gives the current weather in a city.',
  parameters: { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] },
};

export async function checkModel({ config, kind, callsTools }: UsedModel, fullWindow: boolean): Promise<Finding[]> {
  if (kind === 'embedding') return [await runCheck(`Embedding model ${config.name}`, () => checkEmbedding(config))];
  const name = `Model ${config.name}`;
  const first = ask(config, sumRequest());
  const outage = await first.then(
    () => undefined,
    (error) => (error instanceof YnuoError && !outageCodes.includes(error.code) ? undefined : messageOf(error)),
  );
  if (outage) return [{ check: name, ...failed(outage) }];
  return [
    await runCheck(name, async () => {
      const notes = Object.values((await first.catch(() => undefined))?.warnings ?? {});
      return notes.length > 0 ? warning(notes.join('\n')) : ok(`${endpointOf(config).label} is reached.`);
    }),
    await runCheck(`${name}, structured output`, async () => checkStructuredOutput(config, await first)),
    await runCheck(`${name}, tools`, () => (callsTools ? checkTools(config) : skipped('Its roles call no tools.'))),
    await runCheck(`${name}, window`, () =>
      checkWindow(config, fullWindow, (request) => ask({ timeout: '5m', ...config }, request)),
    ),
  ];
}

/** A model without a timeout of its own gets a short one, since a person is waiting. */
function ask(config: ModelConfig, request: ModelRequest): Promise<Reply> {
  // A reasoning model spends output tokens before it writes.
  const maxOutputTokens = Math.min(4_096, Math.ceil(windowOf(config) / 4));
  return complete({ ...config, timeout: config.timeout ?? '1m' }, { ...request, maxOutputTokens });
}

function sumRequest(...more: string[]): ModelRequest {
  const content = ['What is the sum of 2 and 3?', ...more].join('\n');
  return { messages: [{ role: 'user', content }], schema: { name: 'sum', schema: sumSchema } };
}

async function checkStructuredOutput(config: ModelConfig, first: Reply): Promise<Outcome> {
  const fits = ({ text, finishReason }: Reply): boolean => {
    const read = readJson(text, { cutOff: finishReason === 'length' });
    return read.ok && isObject(read.value) && Number.isInteger(read.value.sum);
  };
  if (fits(first)) return ok('Its reply fits the schema.');
  if (first.finishReason === 'length') return cutOff();
  // As a task would, after a first miss.
  if (fits(await ask(config, sumRequest(askForJson(sumSchema))))) {
    return warning(
      'Its reply fits a schema only once that is in the prompt, which costs tasks a second request. Use a server or model that obeys response_format.',
    );
  }
  return failed(
    'Its replies are not JSON of the schema that was asked for, so it cannot plan. Use a more capable model.',
  );
}

async function checkTools(config: ModelConfig): Promise<Outcome> {
  if (config.toolCalls === 'json') return skipped("With toolCalls: 'json', it calls tools by structured output.");
  const messages: Message[] = [{ role: 'user', content: 'What is the weather in Paris now? Call get_weather.' }];
  // Streamed, as a task's are.
  const request = { tools: [weatherTool], onText: (): void => {} };
  try {
    const { message, finishReason } = await ask(config, { ...request, messages });
    const calls = message.toolCalls ?? [];
    const isRight = calls.some(({ name, arguments: text }) => {
      const read = readJson(text);
      return name === weatherTool.name && read.ok && isObject(read.value) && typeof read.value.city === 'string';
    });
    if (!isRight && finishReason === 'length') return cutOff();
    if (!isRight) {
      return failed(
        `It ${calls.length > 0 ? 'called the tool wrongly' : 'did not call the tool that it was offered'}. Turn tool calling on in its server (llama.cpp needs --jinja), set the model's toolCalls to 'json', or use a more capable model.`,
      );
    }
    // Some servers take a call, and refuse the request that brings its result.
    const results = calls.map(({ id }): Message => ({ role: 'tool', callId: id, content: 'Sunny, 21 °C.' }));
    await ask(config, { ...request, messages: [...messages, message, ...results] });
    return ok('It calls a tool, and takes the result.');
  } catch (error) {
    if (!hasCode(error, 'tools_unsupported')) throw error;
    return warning(`${error.message} Until then, workers change to that after a refused request.`);
  }
}

function cutOff(): Outcome {
  return failed("Its reply was cut off. Raise the model's maxOutputTokens, or have it reason less.");
}

async function checkEmbedding(config: ModelConfig): Promise<Outcome> {
  const [vector] = await embed({ ...config, timeout: config.timeout ?? '1m' }, ['a parcel', 'a refund']);
  return ok(`${endpointOf(config).label} gives vectors of ${pluralise(vector?.length ?? 0, 'dimension')}.`);
}

/** Sends a long prompt with a code at its start, middle and end. A server that truncates it loses one. */
async function checkWindow(
  config: ModelConfig,
  full: boolean,
  ask: (request: ModelRequest) => Promise<Reply>,
): Promise<Outcome> {
  const window = windowOf(config);
  const size = Math.min(full ? window : smallPrompt, Math.floor(window * shareOfWindow));
  const codes = [1, 2, 3].map(() => String(randomInt(100_000, 1_000_000)));
  const padding = filler.repeat(Math.floor(size / countTokens(filler) / 2));
  const text = codes.map((code) => `One of the three codes is ${code}.\n`).join(padding);
  const content = `Read this diary, and note each code.\n\n${text}\nReply with the three codes, and nothing else.`;

  const prompt = `a prompt of about ${pluralise(size, 'token')}`;
  const stated = `${pluralise(window, 'token')}${config.window === undefined ? ', by default' : ''}`;
  const remedy = `Its window is taken to be ${stated}. Set the model's window to the true size, or enlarge the server's context: for Ollama, set OLLAMA_CONTEXT_LENGTH.`;
  let reply: Reply;
  try {
    reply = await ask({ messages: [{ role: 'user', content }] });
  } catch (error) {
    if (hasCode(error, 'context_too_long')) return failed(`It refused ${prompt} as too long. ${remedy}`);
    if (error instanceof Truncated)
      return failed(`It counted ${pluralise(error.counted, 'token')} in ${prompt}, so its server truncates. ${remedy}`);
    throw error;
  }

  const recalled = codes.filter((code) => reply.text.includes(code)).length;
  if (reply.warnings?.miscounted) {
    const count = `It counted ${pluralise(reply.usage.input, 'token')} in ${prompt}`;
    if (recalled < codes.length) return failed(`${count} and missed a part of it, so its server truncates. ${remedy}`);
    return warning(`${count}, though it seems to have read it all. Budgets will count too little. ${remedy}`);
  }
  if (recalled < codes.length)
    return warning(`It repeated ${recalled} of 3 codes from ${prompt}, so its server may truncate. ${remedy}`);
  const rest = size < Math.floor(window * shareOfWindow) ? ', which --full-window tries' : '';
  return ok(`It read all of ${prompt}. Its window is taken to be ${stated}${rest}.`);
}
