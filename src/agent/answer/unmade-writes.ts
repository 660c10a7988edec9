// The writes that a task tried and never made. A later write of another order must not pass for one of them.
import type { Value } from '../../core/contracts/common.js';
import { YnuoError } from '../../core/errors.js';
import { canonicalJson, type Json } from '../../core/json.js';
import type { LedgerEntry } from '../../platform/store/effects/ledger.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { parseArguments } from '../effects/arguments/pinned-arguments.js';
import { callContext } from '../effects/delivery.js';
import { keyOf } from '../effects/gate/reservations.js';

type Call = Pick<LedgerEntry, 'tool' | 'args' | 'stepId' | 'requestId'>;

export interface UnmadeWrite extends Call {
  message: string;
  /** A rule forbade it, so a call with other arguments is no correction of it. */
  isForbidden?: boolean;
}

/** Those for which no write was made with the same `once` key or, where a rule forbade one, the same arguments. */
export async function unmadeWrites(task: TaskContext, writes: LedgerEntry[]): Promise<UnmadeWrite[]> {
  const failed = writes.filter(
    ({ task: key, state, superseded }) => key === task.record.key && state === 'failed' && !superseded,
  );
  const tried: UnmadeWrite[] = [
    ...(await refusedWrites(task)),
    ...failed.map((entry) => ({ ...entry, message: entry.reason?.message ?? '' })),
  ].filter(({ tool, isForbidden }: UnmadeWrite) => isForbidden || task.agent.tools.get(tool)?.once);
  if (tried.length === 0) return [];

  const made = new Set<string | undefined>();
  for (const entry of writes.filter(({ state }) => state === 'done')) {
    // A fallback holds the key of the tool that it stands in for.
    for (const { scope } of entry.shares ?? []) made.add(scope);
    made.add((await onceKeyOf(task, entry)) ?? (await spellingOf(task, entry)));
  }
  const unmade: UnmadeWrite[] = [];
  for (const write of tried) {
    const subject = (await onceKeyOf(task, write)) ?? (write.isForbidden ? await spellingOf(task, write) : undefined);
    if (subject !== undefined && !made.has(subject)) unmade.push(write);
  }
  return unmade;
}

async function spellingOf(task: TaskContext, { tool, args }: Call): Promise<string> {
  return canonicalJson([tool, await task.load(args)]);
}

/** Nothing where the tool has no key, or the arguments are too wrong to give one. */
async function onceKeyOf(task: TaskContext, call: Call): Promise<string | undefined> {
  const tool = task.agent.tools.get(call.tool);
  if (!tool?.once) return undefined;
  try {
    const stated = await task.redactor.restore(await task.load(call.args));
    const args = await parseArguments(tool, stated);
    return (await keyOf(task, { tool, stated, args }, callContext(task, call)))[0]?.scope;
  } catch (error) {
    if (error instanceof YnuoError) return undefined;
    throw error;
  }
}

/** The ledger has no call that a rule or a person stopped. */
async function refusedWrites({ store, record }: TaskContext): Promise<UnmadeWrite[]> {
  const refused: UnmadeWrite[] = [];
  const asked = new Map<string | undefined, Call>();
  for await (const event of store.events.all(record.root, { types: ['tool_refused', 'waiting', 'rejected'] })) {
    const { taskId, stepId = '', message } = event;
    if (taskId !== record.taskId) continue;
    if (event.type === 'tool_refused' && event.data.effect === 'write') {
      const { tool, code, input, inputRef, requestId = '' } = event.data;
      const isForbidden = code === 'denied' || code === 'cap_exceeded';
      refused.push({ tool, args: storedValue(input, inputRef), stepId, requestId, message, isForbidden });
    } else if (event.type === 'waiting' && event.data.wait?.kind === 'approval') {
      const { id, tool, args, argsRef, requestId } = event.data.wait;
      asked.set(id, { tool, args: storedValue(args, argsRef), stepId, requestId });
    } else if (event.type === 'rejected' && !event.data?.withdrawn) {
      const call = asked.get(event.data?.id);
      if (call) refused.push({ ...call, message });
    }
  }
  return refused;
}

function storedValue(inline: Json = null, ref?: string): Value {
  return ref === undefined ? { inline } : { ref, bytes: 0 };
}
