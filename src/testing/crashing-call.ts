// Stands in for Temporal and the death of a worker. What follows the crash is decided by `deliver` alone.

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { fingerprintOf } from '../agent/effects/call-identity.js';
import { deliver } from '../agent/effects/deliver.js';
import type { SendableDelivery } from '../agent/effects/delivery.js';
import { parseArguments, pinArguments, pinnedValues } from '../agent/effects/pinned-arguments.js';
import { inspectResult } from '../agent/effects/results.js';
import type { Json, JsonObject } from '../core/json.js';
import { defaultLimits } from '../core/limits.js';
import type { Principal } from '../core/task.js';
import type { Tool } from '../define/tools/tool.js';
import { digest } from '../platform/digest.js';
import { dropOptionalNulls } from '../platform/schemas/schema.js';
import { type LedgerEntry, unsentCall } from '../platform/store/ledger.js';
import type { Store } from '../platform/store/store.js';
import { RetryLater } from '../runtime/retry-later.js';
import { TaskContext } from '../runtime/task-context.js';

export type CrashPoint = 'before' | 'after';

export interface Call {
  tool: Tool;
  args: Json;
  principal?: Principal;
  context?: JsonObject;
}

/** The same as the activities' first retry interval. */
const defaultDelay = 100;

class Crash extends Error {}

/** Makes one write, crashes once, and lets delivery go on until the call is done, failed or unknown. */
export async function callWithCrash(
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
