// Halts, keys and caps. They lie in the store, so a client that has it needs no worker for any of this.

import { randomUUID } from 'node:crypto';
import type { Halt, HaltScope, OperatorNote, Reservations, Waiters } from '../core/contracts/controls.js';
import { hasCode, messageOf, YnuoError } from '../core/errors.js';
import type { Json } from '../core/json.js';
import { capScope, onceScope, readKey } from '../platform/digest.js';
import { scrub } from '../platform/redaction/scrub.js';
import { checkId, checkMethodOptions, nameOf } from './options/options.js';
import { aboutTask, type Records } from './reads/records.js';
import { inParallel } from './temporal/in-parallel.js';

export interface HaltOptions extends Omit<HaltScope, 'agent'> {
  /** A name, or the agent itself. Its sub-agents are held too. */
  agent?: string | { name: string };
  reason: string;
  by?: string;
}

/** A key is given as the tool's `once` returns it, and `by` as the cap's function does. */
export type ReservationFilter = { tool: string; key: unknown } | { cap: string; by?: unknown };

export interface RuleControls {
  /** Once this has returned, no write or undo that matches all it names is claimed. They wait, and reads go on. */
  halt(options: HaltOptions): Promise<Halt>;
  lift(id: string, options?: OperatorNote): Promise<void>;
  /** The halts in force, oldest first. */
  halts(): Promise<Halt[]>;
  /** The writes that hold a key or count toward a cap. Without a filter: the use of each cap, and the writes in doubt. */
  reservations(filter?: ReservationFilter): Promise<Reservations>;
  /** Says whether a write that its task has left in doubt is in force. An absent one frees its key and its amounts. */
  settle(requestId: string, options: OperatorNote & { outcome: 'happened' | 'absent' }): Promise<void>;
  /** Lets a write with this `once` key be made again. The first one stays in force, and counts toward its caps. */
  free(options: OperatorNote & { tool: string; key: unknown }): Promise<void>;
}

const signalsAtOnce = 20;

export function ruleControls(records: Records): RuleControls {
  const store = (): ReturnType<Records['ofQueue']> => records.ofQueue(records.taskQueue);
  // A task that misses this finds out at its next look.
  const wake = (waiters: Waiters): Promise<void> =>
    inParallel(waiters, signalsAtOnce, async ({ taskId, namespace }) => {
      if (namespace !== records.namespace) return;
      await records.temporal.workflow
        .getHandle(taskId)
        .signal('ynuo.events')
        .catch(() => {});
    });
  return {
    async halt(given) {
      checkMethodOptions('halt', given ?? {});
      const agent = nameOf(given.agent);
      return (await store())('addHalt', { id: `halt-${randomUUID().slice(-12)}`, ...scrubbed(given), agent });
    },
    async lift(id, note) {
      checkMethodOptions('lift', note);
      await wake(await (await store())('liftHalt', { ...scrubbed(note ?? {}), id: checkId('lift', id) }));
    },
    async halts(none?: unknown) {
      checkMethodOptions('halts', none);
      return (await store())('listHalts', {});
    },
    async reservations(filter) {
      checkMethodOptions('reservations', filter);
      const cap = filter && 'cap' in filter && filter.by === undefined ? filter.cap : undefined;
      return (await store())('listReservations', { scope: scopeOf(filter ?? {}), cap });
    },
    async settle(id, options) {
      checkMethodOptions('settle', options ?? {});
      const [read, requestId] = [await store(), checkId('settle', id)];
      await refuseWhileOpen(records, await read('findSettler', { requestId }));
      await wake(await read('settleUnknown', { ...scrubbed(options), requestId }));
    },
    async free(given) {
      checkMethodOptions('free', given ?? {});
      const { key, ...rest } = scrubbed(given);
      await wake(await (await store())('freeKey', { ...rest, scope: onceScope(rest.tool, keyFrom(key)) }));
    },
  };
}

/** No task masks it, and it goes into the audit. */
function scrubbed<Note extends OperatorNote>(note: Note): Note {
  return note.reason === undefined ? note : { ...note, reason: scrub(note.reason) };
}

function keyFrom(key: unknown): Json {
  try {
    return readKey(key);
  } catch (error) {
    throw new YnuoError('invalid_options', messageOf(error));
  }
}

function scopeOf({
  tool,
  key,
  cap,
  by,
}: {
  tool?: string;
  key?: unknown;
  cap?: string;
  by?: unknown;
}): string | undefined {
  const given = Object.entries({ tool, key, cap, by }).flatMap(([name, value]) => (value === undefined ? [] : name));
  if (given.length === 0) return undefined;
  if (given.join() === 'tool,key') return onceScope(tool as string, keyFrom(key));
  if (given[0] === 'cap') return capScope(cap as string, by === undefined ? null : keyFrom(by));
  throw new YnuoError('invalid_options', 'Reservations are found by "tool" and "key", or by "cap" and its "by".');
}

async function refuseWhileOpen(records: Records, taskId: string | null): Promise<void> {
  if (taskId === null) return;
  const found = await records
    .find(taskId)
    .catch((error) => (hasCode(error, 'unknown_task') ? undefined : Promise.reject(error)));
  if (found && aboutTask(found).isOpen)
    throw new YnuoError('wrong_state', `The task "${taskId}" is still open. Use resolve on its request, or abort it.`);
}
