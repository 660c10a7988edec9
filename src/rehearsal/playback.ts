// Gives the activities of a replayed task what the recorded one got, and at the time at which it did.
import { Context } from '@temporalio/activity';
import type { CallRequest } from '../core/contracts/calls.js';
import type { Spending } from '../core/events.js';
import { canonicalJson, type Json } from '../core/json.js';
import { waitsForSlot } from '../core/machine/status.js';
import type { TaskState } from '../core/task.js';
import type { LedgerEntry } from '../platform/store/effects/ledger.js';
import { eventKey } from '../platform/store/log/events.js';
import type { Store } from '../platform/store/store.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';
import type { Playback } from '../runtime/rehearsal.js';
import { Queues, type Recording } from './recording.js';
import type { Moment, Timeline, Turnstile } from './timeline.js';

interface Surroundings {
  timeline: Timeline;
  turnstile: Turnstile;
  realReads: boolean;
  /** The times of the commands and the deadline, any of which may have cut work short. */
  interruptions: number[];
  /** Throws where no model may be asked. */
  beforeModel(): void;
  bill(spent: Spending): void;
}

const stopsSteps: TaskState[] = ['planning', 'rolling_back', 'failed', 'aborted'];

const placeOf = (taskId: string, stepId: string | undefined, tool: string): string => `${taskId} ${stepId} ${tool}`;
const valuesKey = ({ effect, tool }: LedgerEntry, values: Json): string => canonicalJson([effect, tool, values]);

export class RecordedPlayback implements Playback {
  readonly source: Store;
  readonly record: TaskRecord;
  readonly realReads: boolean;
  readonly bill: Playback['bill'];
  /** When each place in the plan came to the gate. */
  private readonly arrivals = new Queues<Moment>();
  private readonly ends = new Map<string, Moment>();
  private readonly claims = new Map<string, number>();
  private readonly replies = new Map<string, number>();
  private readonly byValues = new Queues<LedgerEntry>();
  private readonly values = new Map<string, { args: Json; at: number }>();
  /** The times of all of these, in order. */
  private readonly workTimes: number[] = [];
  private readonly queuedUntil: Map<string, number>;

  constructor(
    { store, record, events, calls }: Recording,
    private readonly around: Surroundings,
  ) {
    [this.source, this.record, this.realReads, this.bill] = [store, record, around.realReads, around.bill];
    this.queuedUntil = endsOfQueuing(events);
    const noteValues = (requestId: string, place: string, args: Json | undefined, at: number): void => {
      for (const key of [requestId, place, place.slice(place.lastIndexOf(' ') + 1)])
        if (args !== undefined && !this.values.has(key)) this.values.set(key, { args, at });
    };
    const valuesById = new Map(calls.map(({ requestId, values }) => [requestId, values]));
    for (const event of events) {
      const { taskId, stepId, moment, key } = event;
      const arrive = (tool: string, requestId = '', args?: Json): void => {
        this.arrivals.add(placeOf(taskId, stepId, tool), moment);
        this.workTimes.push(moment.at);
        noteValues(requestId, placeOf(taskId, stepId, tool), args, moment.at);
      };
      if (event.type === 'model') {
        this.replies.set(key, moment.at);
        this.workTimes.push(moment.at);
      } else if (event.type === 'tool_refused') arrive(event.data.tool, event.data.requestId, event.data.input);
      else if (event.type === 'waiting' && event.data.wait?.kind === 'approval')
        arrive(event.data.wait.tool, event.data.wait.requestId, event.data.wait.args);
      else if (event.type === 'tool_call' || event.type === 'tool_result' || event.type === 'tool_outcome') {
        const { requestId, tool, effect, outcome } = event.data;
        if (!this.ends.has(requestId) && effect !== 'undo') arrive(tool, requestId, valuesById.get(requestId));
        if (event.type === 'tool_call') this.claims.set(requestId, moment.at);
        if (outcome !== 'not used') this.ends.set(requestId, moment);
      }
    }
    for (const call of calls) if (!call.tookFrom) this.byValues.add(valuesKey(call, call.values), call);
  }

  now(): number {
    return this.around.timeline.now;
  }

  claimedAt(requestId: string): number | undefined {
    return this.claims.get(requestId);
  }

  async awaitCall({ taskId }: TaskRecord, request: CallRequest, hasLimits: boolean): Promise<boolean> {
    const { step, tool, isRecheck } = request;
    const moment = this.arrivals.take(placeOf(taskId, step.id, tool));
    const queuedUntil = this.queuedUntil.get(`${taskId} ${step.id}`) ?? 0;
    if (moment) await this.around.timeline.sleepUntil(moment.at);
    else if (!isRecheck && queuedUntil >= this.now()) {
      await this.around.timeline.sleepUntil(queuedUntil + 1);
      return false;
    } else if (!isRecheck && (await this.awaitInterruption())) return false;
    if (hasLimits) await this.takeTurn(moment);
    return true;
  }

  findArguments(
    { taskId }: TaskRecord,
    call: { requestId: string; stepId: string; tool: string },
  ): ReturnType<Playback['findArguments']> {
    const { requestId, stepId, tool } = call;
    return this.values.get(requestId) ?? this.values.get(placeOf(taskId, stepId, tool)) ?? this.values.get(tool);
  }

  /** A read that is made more often than it was gets its last result again. A write's result is for one write. */
  async findOutcome(call: LedgerEntry, values: Json): Promise<LedgerEntry | undefined> {
    const alike = this.byValues.get(valuesKey(call, values)) ?? [];
    const place = Math.max(
      alike.findIndex(({ requestId }) => requestId === call.requestId),
      0,
    );
    const [found] = call.effect === 'read' && alike.length === 1 ? alike : alike.splice(place, 1);
    const end = found && this.ends.get(found.requestId);
    if (end) await this.around.timeline.sleepUntil(end.at);
    // Its end may free a key or an amount.
    if (call.shares || call.undoes) await this.takeTurn(end);
    return found;
  }

  async awaitReply({ path }: TaskRecord, key: string | undefined): Promise<void> {
    if (key) return this.around.timeline.sleepUntil(this.replies.get(eventKey(path, `model:${key}`)) ?? 0);
    await this.awaitInterruption();
    this.around.beforeModel();
  }

  /** Work that the record lacks may have been stopped before it left a trace. If so, the same command stops it now. */
  private async awaitInterruption(): Promise<boolean> {
    const { timeline, interruptions } = this.around;
    const next = interruptions.find((at) => at >= timeline.now);
    const isNext = next !== undefined && !this.workTimes.some((at) => at > timeline.now && at < next);
    if (isNext) await timeline.sleepUntil(next + 1);
    Context.current().cancellationSignal.throwIfAborted();
    return isNext;
  }

  private takeTurn(moment?: Moment): Promise<void> {
    const { timeline, turnstile } = this.around;
    return turnstile.pass(timeline, { at: timeline.now, position: moment?.position ?? 0 });
  }
}

/** A replay has no resources. So a step that a replan or a failure took out of a resource's queue waits until then. */
function endsOfQueuing(events: Recording['events']): Map<string, number> {
  const ends = new Map<string, number>();
  const queued = new Map<string, string>();
  for (const event of events) {
    const { taskId, stepId, moment } = event;
    if (event.type === 'progress' && waitsForSlot(event.data)) queued.set(`${taskId} ${stepId}`, taskId);
    else if (event.type === 'progress' && event.data.status !== 'pending') queued.delete(`${taskId} ${stepId}`);
    else if (event.type === 'state' && stopsSteps.includes(event.data.to))
      for (const [step, owner] of queued) if (owner === taskId && queued.delete(step)) ends.set(step, moment.at);
  }
  return ends;
}
