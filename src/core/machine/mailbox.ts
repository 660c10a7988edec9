// Puts a workflow's events into one order, and gives each its time, however Temporal groups them.
//
// A replay hands over all events of a workflow task at once, signals first. A worker that gets a query first hands the
// same events over earlier, in several groups and under an old clock. Two things are the same either way: the order
// among the results of activities, and that a local activity ends only after all events of its workflow task. So:
//
// - A result that says when it ended is taken at once. That is the only path of a task that just runs its steps.
// - Any other event waits for the clock, a local activity. Its marker in the history fixes their place and their time.
import type { Command, Event, HistorySize, Input, Machine } from './machine.js';

/** The clock's result. It has no time where the activity failed, and is a fixed point all the same. */
export interface Tick {
  type: 'tick';
  at?: number;
}

/** A driver carries these out in their order. For `clock` it runs the local activity, and puts in its `Tick`. */
export type Order = Exclude<Command, { type: 'sync' }> | { type: 'clock' };

const messageTypes: Event['type'][] = ['signal', 'update'];

function keyOf(event: Event): string {
  if (event.type === 'timer') return `timer ${event.due}`;
  if (event.type === 'child_ended') return `child ${event.workflowId}`;
  return 'id' in event ? `a flight ${event.id}` : event.type;
}

/** Signals keep their order, and so do updates. Nothing fixes an order among the rest, so their names do. */
function inFixedOrder(events: Event[]): Event[] {
  const others = events.filter(({ type }) => !messageTypes.includes(type));
  return [
    ...messageTypes.flatMap((wanted) => events.filter(({ type }) => type === wanted)),
    ...others.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : Number(keyOf(a) > keyOf(b)))),
  ];
}

export class Mailbox<State> {
  /** The machine has ended, or continued as new. */
  isOver = false;
  private arrived: Event[] = [];
  private local: (Event | Tick)[] = [];
  private waiting: Event[] = [];
  private orders: Order[] = [];
  private wantsSync = false;
  private isClockRunning = false;
  private history: HistorySize = 'short';

  constructor(
    private readonly machine: Machine<State>,
    readonly state: State,
  ) {}

  put(event: Event): void {
    this.arrived.push(event);
  }

  /** For the outcome of a local activity, which comes after the other events of its group. */
  putLocal(event: Event | Tick): void {
    this.local.push(event);
  }

  hasWork(history: HistorySize): boolean {
    return this.arrived.length > 0 || this.local.length > 0 || (history !== this.history && !this.isClockRunning);
  }

  start(input: Input & { type: 'start' }): Order[] {
    this.waiting.push(...this.arrived.splice(0));
    this.take(input);
    return this.drain('short');
  }

  /** Takes one whole group of events. */
  drain(history: HistorySize): Order[] {
    const results: Input[] = [];
    for (const event of this.arrived.splice(0)) {
      if (isDated(event)) results.push(event);
      else this.waiting.push(event);
    }
    for (const result of results) this.take(result);
    for (const event of this.local.splice(0)) {
      if (event.type === 'tick') this.sync(event.at ?? 0, history);
      else if (isDated(event)) this.take(event);
      else this.waiting.push(event);
    }
    const wantsClock = this.wantsSync || this.waiting.length > 0 || history !== this.history;
    if (wantsClock && !this.isClockRunning && !this.isOver) {
      this.isClockRunning = true;
      this.orders.push({ type: 'clock' });
    }
    return this.orders.splice(0);
  }

  /**
   * The state as it will be once the events that wait have been taken, for a query or a validator. It is not to be
   * changed. With `acts`, the machine has also done what follows from them.
   */
  preview(at: number, acts: boolean): State {
    const events = inFixedOrder([...this.waiting, ...this.arrived]);
    if (events.length === 0 || this.isOver) return this.state;
    const state: State = JSON.parse(JSON.stringify(this.state));
    const inputs: Input[] = JSON.parse(JSON.stringify(events.map((event) => ({ ...event, at, more: true }))));
    if (acts) inputs.push({ type: 'sync', history: 'short', at });
    for (const input of inputs) this.machine.step(state, input);
    return state;
  }

  private sync(at: number, history: HistorySize): void {
    this.isClockRunning = false;
    this.history = history;
    for (const event of inFixedOrder(this.waiting.splice(0))) this.take({ ...event, at, more: true });
    this.wantsSync = false;
    this.take({ type: 'sync', history, at });
  }

  private take(input: Input): void {
    if (this.isOver) return;
    for (const command of this.machine.step(this.state, input)) {
      if (command.type === 'sync') this.wantsSync = true;
      else if (command.type === 'activity') this.orders.push(this.deferredIfNeedBe(command));
      else if (command.type === 'end' || command.type === 'continue') this.finish(command);
      else this.orders.push(command);
    }
  }

  /**
   * What waits here may differ in a replay, so it must change no decision. It may change an activity's input, which
   * a replay doesn't compare, and the machine then goes by the recorded result.
   */
  private deferredIfNeedBe(command: Order & { type: 'activity' }): Order {
    const defers = command.deferrable && this.waiting.some((event) => this.machine.mayStopWork?.(event));
    return defers ? { ...command, input: { ...command.input, onlyIfRecorded: true } } : command;
  }

  private finish(command: Order): void {
    this.isOver = true;
    const refusal = { code: 'task_ended', message: 'The task has ended, and takes no more commands.' };
    for (const event of this.waiting)
      if (event.type === 'update') this.orders.push({ type: 'reply', id: event.id, refusal });
    this.orders.push(command);
  }
}

function isDated(event: Event): event is Event & { at: number } {
  return event.type === 'result' && event.at !== undefined;
}
