import { LRUCache } from 'lru-cache';
import { YnuoError } from '../core/errors.js';
import { digest } from '../platform/digest.js';
import { complete } from '../platform/model/complete.js';
import type { ModelConfig } from '../platform/model/config.js';
import { ModelFailure } from '../platform/model/failure.js';
import type { Reply } from '../platform/model/messages.js';
import type { ReplyStream } from './masked-stream.js';
import { type ChatDetails, traceChat } from './model-spans.js';
import { RetryLater } from './retry-later.js';
import type { TaskContext } from './task-context.js';
import { emitTelemetry } from './telemetry.js';

interface FailoverRequest extends ChatDetails {
  /** The decision's key, under which its failures are counted. */
  key: string;
  models: ModelConfig[];
  stream?: ReplyStream;
}

const retriesBeforeFallback = 2;
const maxBackoffMs = 30_000;
const maxWaitMs = { withFallback: 60_000, alone: 3_600_000 };
/** The caller fixes these by changing the request, so they are neither retried nor sent to a fallback. */
const codesForCaller = ['context_too_long', 'tools_unsupported'];
/** Models that a task has given up on for now, so that its next decisions don't wait for them again. */
const skippedModels = new LRUCache<string, string>({ max: 10_000, ttl: 300_000 });

/** Tries a model and then its fallbacks. Throws `RetryLater` for a temporary failure, so that Temporal retries. */
export async function completeWithFailover(
  task: TaskContext,
  failover: FailoverRequest,
): Promise<{ model: ModelConfig; reply: Reply; latencyMs: number }> {
  const { models, request, stream } = failover;
  const earlier: string[] = [];
  for (const [index, model] of models.entries()) {
    const hasFallback = index < models.length - 1;
    const skipKey = digest(task.record.root, index, {
      ...model,
      provider: model.provider?.provider,
      fallback: undefined,
    });
    const skipReason = hasFallback ? skippedModels.get(skipKey) : undefined;
    if (skipReason) {
      earlier.push(skipReason);
      continue;
    }
    try {
      const startedAt = performance.now();
      const reply = await traceChat(task, model, failover, () =>
        complete(model, { ...request, onText: stream && ((text) => stream.add(text)) }, task.signal),
      );
      return { model, reply, latencyMs: Math.round(performance.now() - startedAt) };
    } catch (error) {
      await stream?.restart();
      if (!(error instanceof YnuoError)) throw error;
      const message = await task.redactor.mask(error.message);
      const failures = await countFailure(task, failover, index, { code: error.code, message });
      if (codesForCaller.includes(error.code)) throw new YnuoError(error.code, message);
      const delay = error instanceof ModelFailure ? delayBeforeRetry(error, failures, model, hasFallback) : undefined;
      if (delay !== undefined) throw new RetryLater(message, delay);
      const summary = failures > 1 ? `${message} It was tried ${failures} times.` : message;
      if (!hasFallback) throw new YnuoError(error.code, [...earlier, summary].join(' Its fallback failed too: '));
      // A refusal is about one request, and says nothing of the next.
      if (error.code !== 'model_refused') skippedModels.set(skipKey, summary);
      earlier.push(summary);
    }
  }
  throw new Error('A model was asked for from an empty list.');
}

/** Logs the failure and returns its number. Temporal's own count would include workers' deaths and other calls. */
async function countFailure(
  task: TaskContext,
  { key, stepId, models }: FailoverRequest,
  index: number,
  { code, message }: { code: string; message: string },
): Promise<number> {
  for (let failure = 1; ; failure += 1) {
    const data = { code, model: models[index]?.name ?? '', failure };
    const entry = {
      key: `model_error:${key}:${index}:${failure}`,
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

/** Undefined where the model is not to be tried again. */
function delayBeforeRetry(
  { retries, retryAfter }: ModelFailure,
  failures: number,
  model: ModelConfig,
  hasFallback: boolean,
): number | undefined {
  const allowed = model.retries ?? (hasFallback ? Math.min(retries, retriesBeforeFallback) : retries);
  if (retries === 0 || failures > allowed) return undefined;
  if (retryAfter === undefined) {
    // With jitter, so that tasks which failed together don't come back together.
    return Math.round(Math.min(1_000 * 2 ** (failures - 1), maxBackoffMs) * (1 + Math.random() / 4));
  }
  return retryAfter <= (hasFallback ? maxWaitMs.withFallback : maxWaitMs.alone) ? Math.ceil(retryAfter) : undefined;
}
