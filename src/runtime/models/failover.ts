import { asyncLocalStorage } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import { YnuoError } from '../../core/errors.js';
import { digest } from '../../platform/digest.js';
import { complete } from '../../platform/model/complete.js';
import type { ModelConfig } from '../../platform/model/config.js';
import { ModelFailure, Throttled, throttlingRetries } from '../../platform/model/failure.js';
import type { Billed, Reply } from '../../platform/model/messages.js';
import type { ReplyStream } from '../answer-text.js';
import { RetryLater } from '../retries.js';
import type { TaskContext } from '../task-context.js';
import { emitTelemetry } from '../telemetry.js';
import { type ChatDetails, traceChat } from './model-spans.js';
import { modelQueue, NotServed, type Ticket } from './queue.js';
import { backoff } from './rate-limit.js';

interface FailoverRequest extends ChatDetails {
  /** The decision's key, under which its failures are counted. */
  key: string;
  models: ModelConfig[];
  /** For each model, whose limit it shares. */
  accounts: string[];
  stream?: ReplyStream;
  /** Records a reply that was paid for and not used. */
  countUnused(model: ModelConfig, billed: Billed, latencyMs: number): Promise<void>;
}

interface Answered {
  model: ModelConfig;
  reply: Reply;
  latencyMs: number;
}

interface GivenUp {
  code: string;
  summary: string;
  /** It was only throttling. */
  isBusy?: boolean;
}

const retriesBeforeFallback = 2;
const maxWaitMs = { withFallback: 60_000, alone: 3_600_000 };
/** Most limits are by the minute, so a provider that served so recently may well go on. */
const limitWindow = 90_000;
const refusalsAtFullPace = 30;
const waitWorthTelling = 2_000;
/** The caller fixes these by changing the request, so they are neither retried nor sent to a fallback. */
const codesForCaller = ['context_too_long', 'tools_unsupported'];
/** Models that a task has given up on for now, so that its next decisions don't wait for them again. */
const skippedModels = new LRUCache<string, GivenUp>({ max: 10_000, ttl: 300_000 });

/** Tries a model and then its fallbacks. Throws `RetryLater` for a temporary failure, so that Temporal retries. */
export async function completeWithFailover(task: TaskContext, failover: FailoverRequest): Promise<Answered> {
  const { models } = failover;
  const failures: GivenUp[] = [];
  for (const [index, model] of models.entries()) {
    const hasFallback = index < models.length - 1;
    const skipKey = digest(task.record.root, index, {
      ...model,
      provider: model.provider?.provider,
      fallback: undefined,
    });
    const skipped = hasFallback ? skippedModels.get(skipKey) : undefined;
    const outcome = skipped ?? (await tryModel(task, failover, index, hasFallback));
    if ('reply' in outcome) return outcome;
    // A refusal is about one request, and says nothing of the next.
    if (hasFallback && !skipped && outcome.code !== 'model_refused') skippedModels.set(skipKey, outcome);
    failures.push(outcome);
  }
  // With no fallback left, a model that was only busy is worth the wait after all.
  const busy = failures.slice(0, -1).findIndex(({ isBusy }, index) => isBusy && models[index]?.retries === undefined);
  const outcome = busy < 0 ? undefined : await tryModel(task, failover, busy, false);
  if (outcome && 'reply' in outcome) return outcome;
  const { code } = failures.at(-1) as GivenUp;
  throw new YnuoError(code, failures.map(({ summary }) => summary).join(' Its fallback failed too: '));
}

async function tryModel(
  task: TaskContext,
  failover: FailoverRequest,
  index: number,
  hasFallback: boolean,
): Promise<Answered | GivenUp> {
  const model = failover.models[index] as ModelConfig;
  const ticket = ticketFor(task, failover, model, hasFallback);
  for (;;) {
    try {
      return await sendInTurn(task, failover, index, ticket);
    } catch (error) {
      await failover.stream?.restart();
      if (error instanceof NotServed) return { code: 'model_unavailable', summary: error.message, isBusy: true };
      if (!(error instanceof YnuoError)) throw error;
      const { code } = error;
      const isBusy = error instanceof Throttled;
      const message = await task.redactor.mask(error.message);
      const failures = await countFailure(task, failover, index, { code, message, isBusy });
      if (codesForCaller.includes(code)) throw new YnuoError(code, message);
      const givenUp = { code, isBusy, summary: failures > 1 ? `${message} It was tried ${failures} times.` : message };
      if (!(error instanceof ModelFailure) || error.retries === 0) return givenUp;
      // Whether throttling is hopeless shows in how all requests fare, and not in how this one does.
      const retries = retriesOf(model, isBusy ? Number.POSITIVE_INFINITY : error.retries, hasFallback);
      const delay = error.retryAfter ?? backoff(failures);
      if (failures > retries || delay > maxWaitOf(hasFallback)) return givenUp;
      if (!isBusy) throw new RetryLater(message, Math.ceil(delay));
      ticket.reason = givenUp.summary;
      // One that is refused again and again while others are served must not keep their limit down.
      if (failures > refusalsAtFullPace)
        ticket.notBefore = Math.max(ticket.notBefore, Date.now() + backoff(failures - refusalsAtFullPace));
    }
  }
}

function retriesOf(model: ModelConfig, usual: number, hasFallback: boolean): number {
  return model.retries ?? (hasFallback ? Math.min(usual, retriesBeforeFallback) : usual);
}

function maxWaitOf(hasFallback: boolean): number {
  return hasFallback ? maxWaitMs.withFallback : maxWaitMs.alone;
}

function ticketFor(
  { record }: TaskContext,
  { key }: FailoverRequest,
  model: ModelConfig,
  hasFallback: boolean,
): Ticket {
  const since = asyncLocalStorage.getStore()?.info.scheduledTimestampMs ?? record.startedAt;
  // It takes a few rounds to see whether the requests that were not refused are being served.
  const retries = Math.max(retriesOf(model, throttlingRetries, hasFallback), retriesBeforeFallback);
  const patience = hasFallback || model.retries !== undefined ? 0 : limitWindow;
  return {
    key,
    since,
    priority: record.priority ?? 3,
    principal: record.principal?.id ?? '',
    reason: `The model "${model.name}" is over its rate limit or overloaded. Try later, or add a fallback model.`,
    notBefore: 0,
    leavesAt: hasFallback ? since + maxWaitMs.withFallback : Number.POSITIVE_INFINITY,
    isHopeless: ({ refusals, servedAt, reopensAt }) =>
      reopensAt - Date.now() > maxWaitMs.alone ||
      (Date.now() - servedAt >= patience && refusals.filter((at) => at >= since).length > retries),
  };
}

async function sendInTurn(
  task: TaskContext,
  failover: FailoverRequest,
  index: number,
  ticket: Ticket,
): Promise<Answered> {
  const { key, stepId, models, request, stream } = failover;
  const model = models[index] as ModelConfig;
  const message = `The model "${model.name}" is at its limit, so the task waits for its turn.`;
  const entry = { key: `model_wait:${key}`, stepId, message, data: { busyModel: model.name } };
  const tell = (): unknown => task.log({ ...entry, type: 'warning' }).catch(() => {});
  const timer = setTimeout(tell, waitWorthTelling);
  const send = async (): Promise<Answered> => {
    clearTimeout(timer);
    const startedAt = performance.now();
    const elapsed = (): number => Math.round(performance.now() - startedAt);
    const unused: Billed[] = [];
    const onText = stream && ((text: string): void => stream.add(text));
    const onUnused = (billed: Billed): unknown => unused.push(billed);
    try {
      const reply = await traceChat(task, model, failover, () =>
        complete(model, { ...request, onText, onUnused }, task.signal),
      );
      return { model, reply, latencyMs: elapsed() };
    } finally {
      for (const billed of unused) await failover.countUnused(model, billed, elapsed());
    }
  };
  return modelQueue(task.runtime, failover.accounts[index] as string)
    .send(ticket, task.signal, send)
    .finally(() => clearTimeout(timer));
}

/**
 * Logs the failure and returns its number. Temporal's own count would include workers' deaths and other calls.
 * Throttling is counted apart, so that it uses up no retries of other failures.
 */
async function countFailure(
  task: TaskContext,
  { key, stepId, models }: FailoverRequest,
  index: number,
  { code, message, isBusy }: { code: string; message: string; isBusy: boolean },
): Promise<number> {
  for (let failure = 1; ; failure += 1) {
    const data = { code, model: models[index]?.name ?? '', failure };
    const entry = {
      key: `model_error:${key}:${index}:${isBusy ? 'busy:' : ''}${failure}`,
      stepId,
      type: 'model_error' as const,
      message,
      data,
    };
    if ((await task.store.events.append(task.record, [entry])) === 0) continue;
    emitTelemetry(task.record, entry);
    return failure;
  }
}
