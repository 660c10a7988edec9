// Dry runs, replays and evaluations are rehearsals. `agent/effects/rehearsed-call.ts` is the one guard between them and a
// tool's writes, and `agent/events/hooks.ts` runs no hook in one.
import type { CallRequest } from '../core/contracts/calls.js';
import type { Spending } from '../core/events.js';
import type { Json } from '../core/json.js';
import type { Reconciled, Tool, ToolContext } from '../define/tools/tool.js';
import type { LedgerEntry } from '../platform/store/effects/ledger.js';
import type { Store } from '../platform/store/store.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';

/** Stands for the result of a call that was not made, where nothing else does. */
export const noResult = Symbol('no result');

export interface RehearsedCall {
  tool: Tool;
  args: unknown;
  context: ToolContext;
  isUndo: boolean;
}

export interface Rehearsal {
  /** Only these tools write, and `made` collects the request IDs of those writes and of their undos. */
  realWrites?: { tools: string[]; made: Set<string> };
  /** May answer a call by itself. `proceed` is still guarded. */
  intercept?(call: RehearsedCall, proceed: () => Promise<unknown>): unknown;
  /** In place of `reconcile` for a write that was not real. Default: it is absent. */
  lookUp?(context: ToolContext): Reconciled;
  playback?: Playback;
}

/** What a replay takes from the record of one task and its sub-agents. */
export interface Playback {
  /** It is only read. */
  readonly source: Store;
  readonly record: TaskRecord;
  /** A read that the record lacks is made. */
  readonly realReads: boolean;
  now(): number;
  /** When the recorded call was last claimed. Its amounts count from then. */
  claimedAt(requestId: string): number | undefined;
  /** Returns at the time at which the recorded task made this call. With false, a command has come first. */
  awaitCall(caller: TaskRecord, request: CallRequest, hasLimits: boolean): Promise<boolean>;
  /** What the most alike recorded call's arguments parsed to, masked, and when. */
  findArguments(
    caller: TaskRecord,
    call: { requestId: string; stepId: string; tool: string },
  ): { args: Json; at: number } | undefined;
  /** The recorded call with these values. It returns at the time at which that ended. */
  findOutcome(call: LedgerEntry, args: Json): Promise<LedgerEntry | undefined>;
  /** Returns at the time at which the recorded reply came, or at which a model may be asked in its place. */
  awaitReply(caller: TaskRecord, key: string | undefined): Promise<void>;
  bill(spent: Spending): void;
}
