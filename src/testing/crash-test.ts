import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { YnuoError } from '../core/errors.js';
import { isObject, type Json } from '../core/json.js';
import type { AnyObject } from '../core/json-like.js';
import { describeValue } from '../core/suggest.js';
import type { Principal } from '../core/task.js';
import { checkTool } from '../define/tools/define-tool.js';
import type { Tool } from '../define/tools/tool.js';
import * as is from '../platform/options.js';
import type { LedgerEntry } from '../platform/store/ledger.js';
import { openStore, type Store } from '../platform/store/store.js';
import { type CrashPoint, callWithCrash } from './crashing-call.js';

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

export interface CrashResult {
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
