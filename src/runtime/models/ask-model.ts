import { randomUUID } from 'node:crypto';
import { YnuoError } from '../../core/errors.js';
import type { DecisionRole, Spending } from '../../core/events.js';
import type { Usage } from '../../core/task.js';
import { digest } from '../../platform/digest.js';
import { type ModelConfig, type Role, resolveModel, windowOf, withFallbacks } from '../../platform/model/config.js';
import type { Billed, ModelRequest, Reply } from '../../platform/model/messages.js';
import type { ReplyStream } from '../answer-text.js';
import { retryDuringOutage } from '../retries.js';
import type { TaskContext } from '../task-context.js';
import { checkBudgets, costOf, withinCaps } from './budgets.js';
import { completeWithFailover } from './failover.js';
import { maskMessages, maskReply, withFileContents } from './prepare-messages.js';

/** Which role makes a model call, and where in the task. */
export interface ModelCaller {
  role: Role;
  position: string;
  stepId?: string;
  /** What the call is for, in the log. */
  purpose: keyof typeof loggedRoles;
}

/** The role that the log shows for each purpose. These are finer than the four roles that select a model. */
const loggedRoles = {
  plan: 'planner',
  replan: 'replanner',
  turn: 'executor',
  reflection: 'reflector',
  review: 'reviewer',
  judgement: 'judge',
  answer: 'finalizer',
  observation: 'observer',
  shortlist: 'router',
  'match a template': 'matcher',
  'note preferences': 'memory',
} satisfies Record<string, DecisionRole>;

const timeless: ModelCaller['purpose'][] = ['shortlist', 'match a template', 'note preferences'];
/** The time in a prompt moves on in steps, since each change voids a provider's cache of what follows it. */
const timeStep = 300_000;
const windowWithoutModel = 8_192;

/** A stored reply. Its usage is for a retry after a crash to log, and the digest of its model's settings for a replay. */
type RecordedReply = Reply & { spent: Spending; settings?: string };

type Question = Omit<ModelRequest, 'onText' | 'onUnused'>;

export interface AskOptions {
  /** Put at the end of the first user message, but no part of the question: a retry finds the reply even if it has changed. */
  hint?: string;
  stream?: ReplyStream;
  /** For a reply that is neither prose nor plain JSON. */
  mask?(text: string): Promise<string>;
}

export function modelFor(task: TaskContext, role: Role, context = task.record.context): ModelConfig | undefined {
  const { model, observer } = task.agent.definition;
  const own = role === 'observer' && typeof observer === 'object' ? observer.model : undefined;
  return resolveModel(own ?? model, role, context);
}

/** The tokens of the role's context window, and how many of them are kept for the reply. */
export function windowFor(task: TaskContext, role: Role): { window: number; reserve: number } {
  const model = modelFor(task, role);
  const window = model ? windowOf(model) : windowWithoutModel;
  return { window, reserve: Math.floor(window * task.record.limits.contextWindowReserve) };
}

/** Every model call goes through here. The reply is stored, so a retry of the same request does not pay again. */
export async function askModel(
  task: TaskContext,
  caller: ModelCaller,
  question: Question,
  options: AskOptions = {},
): Promise<Reply> {
  const key = digest(task.record.root, task.record.path, caller.position, caller.role, question);
  const recorded = (await task.store.decisions.get<RecordedReply>(key)) ?? (await replayedReply(task, caller, key));
  const stored = recorded ?? (await callAndRecord(task, caller, key, question, options));
  const { spent, settings: _, ...reply } = stored;
  await logCall(task, caller, key, spent, reply.finishReason);
  for (const [kind, message] of Object.entries(reply.warnings ?? {})) {
    await task.log({ key: `model_warning:${spent.model}:${kind}`, stepId: caller.stepId, type: 'warning', message });
  }
  await options.stream?.end(reply.text, Boolean(recorded));
  return reply;
}

/** In a replay: the recorded reply, if the same model would get the same request. */
async function replayedReply(
  task: TaskContext,
  { role }: ModelCaller,
  key: string,
): Promise<RecordedReply | undefined> {
  const playback = task.rehearsal?.playback;
  if (!playback) return undefined;
  const found = await playback.source.decisions.get<RecordedReply | null>(key);
  const first = modelFor(task, role);
  const isSame = (model: ModelConfig): boolean =>
    model.name === found?.spent.model && (found.settings ?? settingsOf(model)) === settingsOf(model);
  const reply = found && first && withFallbacks(first).some(isSame) ? found : undefined;
  await playback.awaitReply(task.record, reply && key);
  task.signal.throwIfAborted();
  const { root, path } = task.record;
  return reply && task.store.decisions.put({ key, root, path, role, reply, ...figuresOf(reply.spent) });
}

function settingsOf({ temperature, maxOutputTokens, body, providerOptions }: ModelConfig): string {
  return digest(temperature, maxOutputTokens, body, providerOptions).slice(0, 8);
}

async function callAndRecord(
  task: TaskContext,
  caller: ModelCaller,
  key: string,
  question: Question,
  { hint, stream, mask }: AskOptions,
): Promise<RecordedReply> {
  const { role, stepId } = caller;
  const first = modelFor(task, role);
  if (!first) {
    throw new YnuoError(
      'no_model',
      `The agent "${task.record.agent}" needs a model as its ${role}, and has none. Set OPENAI_API_KEY, or OPENAI_BASE_URL and YNUO_MODEL for another server, or give the agent a model.`,
    );
  }
  const models = withFallbacks(first);
  await checkBudgets(task, models);
  const hints = [hint, timeless.includes(caller.purpose) ? undefined : describeTime(task)].filter(Boolean).join('\n\n');
  const hinted = hints ? question.messages.findIndex((message) => message.role === 'user') : -1;
  const messages = question.messages.map((message, at) =>
    at === hinted ? { ...message, content: `${message.content}\n\n${hints}` } : message,
  );
  const request = { ...question, messages: await withFileContents(task, await maskMessages(task.redactor, messages)) };
  const masked = (reply: Reply): Promise<Reply> => maskReply(task.redactor, reply, mask);
  const accounts = models.map((model, index) => accountOf(task, role, model, index));
  const {
    model,
    reply: raw,
    latencyMs,
  } = await withinCaps(task, { models, request }, async (bill) => {
    const countUnused = (model: ModelConfig, billed: Billed, latencyMs: number): Promise<void> => {
      bill(model, billed);
      return recordUnused(task, caller, spendingOf(model, billed, latencyMs));
    };
    const failover = { key, role, stepId, models, accounts, request, stream, maskReply: masked, countUnused };
    const completed = await completeWithFailover(task, failover);
    bill(completed.model, completed.reply);
    return completed;
  });

  const { root, path } = task.record;
  const spent = spendingOf(model, raw, latencyMs);
  task.rehearsal?.playback?.bill(spent);
  // The reply has been paid for, so wait out a store outage rather than lose it.
  return retryDuringOutage(task.store, task.signal, async () => {
    const reply = { ...(await masked(raw)), spent, settings: settingsOf(model) };
    return task.store.decisions.put({ key, root, path, role, reply, ...figuresOf(spent) });
  });
}

function describeTime(task: TaskContext): string {
  const { startedAt } = task.record;
  const now = new Date(startedAt + Math.max(0, Math.floor((task.now() - startedAt) / timeStep)) * timeStep);
  return `It is now ${now.toISOString().slice(0, 16)}Z (${now.toLocaleDateString('en', { weekday: 'long', timeZone: 'UTC' })}).`;
}

/** A reply that was stopped, broke off or was refused is billed too, so usage and budgets count it. */
async function recordUnused(task: TaskContext, caller: ModelCaller, spent: Spending): Promise<void> {
  const { root, path } = task.record;
  const key = randomUUID();
  task.rehearsal?.playback?.bill(spent);
  await retryDuringOutage(task.store, task.signal, () =>
    task.store.decisions.put({ key, root, path, role: 'unused', reply: null, ...figuresOf(spent) }),
  );
  await logCall(task, caller, key, spent, 'error');
}

function spendingOf(model: ModelConfig, billed: Billed, latencyMs: number): Spending {
  const cost = costOf(model, billed);
  return {
    inputTokens: billed.usage.input,
    ...(billed.cache?.read && { cachedInputTokens: billed.cache.read }),
    outputTokens: billed.usage.output,
    ...(cost !== undefined && { cost }),
    model: model.name,
    modelCalls: 1,
    latencyMs,
  };
}

function figuresOf({ inputTokens, cachedInputTokens, outputTokens, cost }: Spending): Omit<Usage, 'modelCalls'> {
  return { inputTokens, cachedInputTokens, outputTokens, cost };
}

async function logCall(
  task: TaskContext,
  { role, stepId, purpose }: ModelCaller,
  key: string,
  spent: Spending,
  finishReason: string | null,
): Promise<void> {
  if (!task.unloggedCalls.some((call) => call.key === key))
    task.unloggedCalls.push({ ...spent, key, role: loggedRoles[purpose], stepId });
  const { modelCalls: _one, ...figures } = spent;
  await task.log({
    key: `model:${key}`,
    stepId,
    type: 'model',
    message: `${purpose}: ${spent.model}, ${spent.inputTokens} tokens in, ${spent.outputTokens} out, ${spent.latencyMs} ms`,
    data: { role, purpose, ...figures, finishReason },
  });
}

const accountNames = new WeakMap<object, string>();

/** Names the account whose limit the model's requests count against, in the same way on every worker. */
function accountOf(task: TaskContext, role: Role, model: ModelConfig, fallbackNumber: number): string {
  const { name, provider, headers, baseURL = process.env.OPENAI_BASE_URL, apiKey = process.env.OPENAI_API_KEY } = model;
  // These hide their account, which is therefore named after the place in the config that first gave it.
  const hidden = provider ?? (typeof apiKey === 'function' ? apiKey : model.fetch);
  if (hidden && !accountNames.has(hidden))
    accountNames.set(hidden, digest(task.record.agent, fallbackNumber, contextThatChose(task, role)));
  const key = typeof apiKey === 'string' ? apiKey : undefined;
  return digest(name, provider?.provider, baseURL, key, headers, hidden && accountNames.get(hidden));
}

/** The fields of the context that a `model` function reads. It may make a new object for one account each time. */
function contextThatChose(task: TaskContext, role: Role): object {
  const read: Record<string, unknown> = {};
  const watched = {};
  for (const [name, value] of Object.entries(task.record.context)) {
    const get = (): unknown => {
      read[name] = value;
      return value;
    };
    Object.defineProperty(watched, name, { enumerable: true, get });
  }
  modelFor(task, role, watched);
  return read;
}

export function hasModel(task: TaskContext): boolean {
  return (['planner', 'executor'] as const).some((role) => modelFor(task, role) !== undefined);
}
