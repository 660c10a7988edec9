import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fingerprintOf } from '../agent/effects/arguments/call-identity.js';
import { parseArguments, pinArguments, pinnedValues } from '../agent/effects/arguments/pinned-arguments.js';
import { deliver } from '../agent/effects/deliver.js';
import type { SendableDelivery } from '../agent/effects/delivery.js';
import { inspectResult } from '../agent/effects/results.js';
import { YnuoError } from '../core/errors.js';
import { type AnyObject, isObject, type Json, type JsonObject } from '../core/json.js';
import { defaultLimits } from '../core/limits.js';
import { describeValue } from '../core/suggest.js';
import type { Principal } from '../core/task.js';
import { checkTool } from '../define/tools/define-tool.js';
import type { Tool } from '../define/tools/tool.js';
import { digest } from '../platform/digest.js';
import * as is from '../platform/options.js';
import { dropOptionalNulls } from '../platform/schemas/schema.js';
import { type LedgerEntry, unsentCall } from '../platform/store/effects/ledger.js';
import { openStore, type Store } from '../platform/store/store.js';
import { RetryLater } from '../runtime/retries.js';
import { TaskContext } from '../runtime/task-context.js';

export interface CrashTestOptions {
  /** As a plan would give them. Default: `{}`. */
  args?: Json | AnyObject;
  /** How often the effect has happened so far, as the other side sees it. One call is meant to add 1. */
  countEffects(): number | Promise<number>;
  /** Runs before each crash point, for a call that can be made only once on the same data. */
  reset?(): unknown;
  principal?: Principal;
  context?: AnyObject;
}

interface CrashResult {
  /**
   * - `once`: the call succeeded, with one effect.
   * - `repeated`: there was more than one effect, however the call ended.
   * - `lost`: the call succeeded, with no effect.
   * - `unknown`: a person would be asked whether it happened.
   * - `failed`: the call failed, or its result was refused.
   */
  outcome: 'once' | 'repeated' | 'lost' | 'unknown' | 'failed';
  /** By how much `countEffects` rose. */
  effects: number;
  /** The request ID that each run of the tool was given. */
  requestIds: string[];
  /** Why the call failed or stayed unknown. */
  message?: string;
}

export interface CrashReport {
  /** Both outcomes are `once`. */
  passed: boolean;
  /** The worker died when the attempt was recorded, and the tool had not yet run. */
  before: CrashResult;
  /** The worker died when the tool had returned, and its result was not yet recorded. */
  after: CrashResult;
}

const optionFields: is.Shape<keyof CrashTestOptions> = {
  args: is.anything,
  countEffects: is.callable,
  reset: is.callable,
  principal: is.object,
  context: is.object,
};

/**
 * Calls a write twice for real, interrupted once before its effect and once after, and recovers as a worker would.
 * It needs no Temporal server. An at-most-once tool with `reconcile` takes as long as its `timeout`.
 */
export async function crashTest(tool: Tool, options: CrashTestOptions): Promise<CrashReport> {
  checkRequest(tool, options);
  const home = await mkdtemp(join(tmpdir(), 'ynuo-test-'));
  let store: Store | undefined;
  try {
    store = await openStore(home);
    const before = await crashAt('before', store, tool, options);
    const after = await crashAt('after', store, tool, options);
    return { passed: before.outcome === 'once' && after.outcome === 'once', before, after };
  } finally {
    await store?.close();
    await rm(home, { recursive: true, force: true, maxRetries: 5 });
  }
}

function checkRequest(tool: Tool, options: unknown): void {
  checkTool(tool);
  if (tool.effect === 'read') throw misuse(`needs a write, and ${tool.name} is a read, which is safe to repeat.`);
  const problems = is.problemsOf(is.options(optionFields, 'countEffects'), isObject(options) ? options : {});
  if (problems.length > 0) throw misuse(problems.join(' It '));
}

function misuse(problem: string): YnuoError {
  return new YnuoError('invalid_request', `crashTest ${problem}`);
}

async function crashAt(point: CrashPoint, store: Store, tool: Tool, options: CrashTestOptions): Promise<CrashResult> {
  const { args = {}, principal, context } = options;
  await options.reset?.();
  const atStart = await count(options, 0);
  const { entry, requestIds } = await callWithCrash(store, { tool, args, principal, context }, point);
  const effects = (await count(options, atStart)) - atStart;
  const message = entry.reason?.message;
  return { outcome: outcomeOf(entry, effects), effects, requestIds, ...(message && { message }) };
}

async function count(options: CrashTestOptions, min: number): Promise<number> {
  const counted = await options.countEffects();
  const total = is.wholeNumber(min);
  if (total.safeParse(counted).success) return counted;
  throw misuse(
    `got ${describeValue(counted)} from countEffects, which must give the total so far: ${total.description}.`,
  );
}

function outcomeOf({ state, reason }: LedgerEntry, effects: number): CrashResult['outcome'] {
  if (effects > 1) return 'repeated';
  if (state === 'unknown') return 'unknown';
  if (state !== 'done' || reason) return 'failed';
  return effects === 1 ? 'once' : 'lost';
}

// Stands in for Temporal and the death of a worker. What follows the crash is decided by `deliver` alone.

type CrashPoint = 'before' | 'after';

interface Call {
  tool: Tool;
  args: Json;
  principal?: Principal;
  context?: JsonObject;
}

/** The same as the activities' first retry interval. */
const defaultDelay = 100;

class Crash extends Error {}

/** Makes one write, crashes once, and lets delivery go on until the call is done, failed or unknown. */
async function callWithCrash(
  store: Store,
  call: Call,
  point: CrashPoint,
): Promise<{ entry: LedgerEntry; requestIds: string[] }> {
  // The crash is staged, so nothing is on its way that could still land.
  const tool: Tool = Object.create(call.tool, { settles: { value: 0 } });
  const { reconcile } = tool;
  const task = await newTask(store, call);
  const given = dropOptionalNulls(tool.input, call.args);
  const parsed = await parseArguments(tool, given);
  const unpinned = await intentOf(task, call);
  const pinned = await pinArguments(task, tool, { stated: given, saved: unpinned.args, given, parsed });
  const intent = { ...unpinned, pinned };
  const requestIds: string[] = [];
  let crashed = false;
  for (;;) {
    // Parsed again for each attempt, as in an activity, since a tool may change its arguments.
    const { parsed: args } = await pinnedValues(task, tool, pinned, given);
    const delivery: SendableDelivery = {
      task,
      tool,
      args,
      intent,
      decision: 'crash test',
      run(context) {
        if (!crashed && point === 'before') return undefined;
        requestIds.push(context.requestId);
        return tool.run(args, context);
      },
      // This comes between a run's end and any record of it, so the ledger is left as a dead worker leaves it.
      inspect: (returned) => (crashed ? inspectResult(tool, args, returned) : Promise.reject(new Crash())),
      reconcile: reconcile && ((context) => reconcile.call(tool, args, context)),
    };
    try {
      const entry = await deliver(delivery);
      if (!('kind' in entry)) return { entry, requestIds };
    } catch (error) {
      if (error instanceof Crash) crashed = true;
      else if (error instanceof RetryLater) await sleep(error.delay ?? defaultDelay);
      else throw error;
    }
  }
}

async function newTask(store: Store, { tool, principal, context = {} }: Call): Promise<TaskContext> {
  const [key, name] = [randomUUID(), 'crash-test'];
  const record = {
    key,
    root: key,
    taskId: `${name}-${key}`,
    path: '',
    agent: name,
    namespace: 'default',
    taskQueue: name,
    principal,
    context,
    goal: '',
    inputs: {},
    limits: defaultLimits,
    budgets: [],
    startedAt: Date.now(),
  };
  await store.tasks.put(record);
  const agent = { definition: { name }, tools: new Map([[tool.name, tool]]), offered: [tool], templates: new Map() };
  return new TaskContext({ store, agents: new Map([[name, agent]]) }, record, agent);
}

async function intentOf(task: TaskContext, { tool, args }: Call): Promise<LedgerEntry> {
  const { key, path, taskQueue } = task.record;
  const masked = await task.redactor.mask(args);
  return {
    ...unsentCall,
    requestId: digest(key),
    effect: 'write',
    task: key,
    runId: key,
    path,
    taskQueue,
    stepId: 'call',
    tool: tool.name,
    fingerprint: fingerprintOf(tool.name, masked),
    args: await task.save(masked),
  };
}
