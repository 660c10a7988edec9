// What the rules of this folder act through. Each runs after every input, looks at the state, and starts what is due.
import type { TaskActivities } from '../contracts/activities.js';
import type { ForTask } from '../contracts/common.js';
import { TaskMachine } from '../decisions/task-machine.js';
import type { Reason } from '../errors.js';
import { isObject } from '../json.js';
import { maxSilence } from '../limits.js';
import { type ActivityCommand, type ChildCommand, type Command, flightMark, type Stored } from '../machine/machine.js';
import type { Flight, State } from '../machine/state.js';

export type ActivityName = keyof TaskActivities;
export type InputOf<Name extends ActivityName> = Omit<Parameters<TaskActivities[Name]>[0], keyof ForTask>;
export type ResultOf<Name extends ActivityName> = Awaited<ReturnType<TaskActivities[Name]>>;

/** One kind of flight, and what follows from its outcome. `about` is what the rule that started it has noted. */
export interface Job<Result = unknown, About = unknown> {
  name: string;
  activity?: ActivityName;
  done?(task: Task, result: Result, about: About): void;
  failed?(task: Task, reason: Reason, about: About, wasCancelled: boolean): void;
  /** The log's entries are left for the activity after it. */
  leavesLog?: boolean;
}

export interface ActivityJob<Name extends ActivityName, About = undefined> extends Job<ResultOf<Name>, About> {
  activity: Name;
}

export function activityJob<Name extends ActivityName, About = undefined>(
  activity: Name,
  job: Partial<Omit<Job<ResultOf<Name>, About>, 'activity'>> = {},
): ActivityJob<Name, About> {
  return { name: activity, activity, ...job };
}

/** Any `deferrable` activity may reply so, whatever its own result is. */
export function isDeferred(result: unknown): boolean {
  return isObject(result) && result.kind === 'deferred';
}

export interface StartOptions<About>
  extends Omit<ActivityCommand, 'type' | 'id' | 'name' | 'input'>,
    Pick<Flight, 'stops'> {
  about?: About;
  /** Names it in its ID, in place of its job. */
  label?: string;
}

/** A flight has an owner, such as a step or the store, and each owner has one flight at most. */
export class Task extends TaskMachine {
  /** What the present input has led to. */
  commands: Command[] = [];
  /** The activities among them that can take the log's entries to the store. */
  carriers: [ActivityCommand, Flight][] = [];
  isSync = false;
  wantsSync = false;
  /** The earliest time that a rule waits for. */
  wakeAt = Number.POSITIVE_INFINITY;
  private readonly counts = new Map<string, number>();
  /** The flights that are local activities, or wait to be retried after one. */
  private readonly locals = new Map<string, Flight>();

  constructor(state: State) {
    super(state);
    for (const [owner, flight] of Object.entries(state.flights)) {
      this.counts.set(flight.job, this.count({ name: flight.job }) + 1);
      if (flight.local) this.locals.set(owner, flight);
    }
  }

  get localFlights(): Flight[] {
    return [...this.locals.values()].filter(({ local }) => local);
  }

  /** New work waits, so that the task can continue as new. */
  get isDraining(): boolean {
    return this.state.continuing?.drainUntil !== undefined;
  }

  /** Whether new work may start. */
  get mayStart(): boolean {
    return this.isActive && !this.isDraining;
  }

  get isIdle(): boolean {
    return Object.keys(this.state.flights).length === 0;
  }

  /** Another input follows within this workflow task, so the state is not yet worth showing to others. */
  get isAboutToChange(): boolean {
    return this.wantsSync || (!this.isSync && this.localFlights.some(({ retryAt }) => retryAt === undefined));
  }

  isBusy(owner: string): boolean {
    return this.state.flights[owner] !== undefined;
  }

  count(job: Pick<Job, 'name'>): number {
    return this.counts.get(job.name) ?? 0;
  }

  /** Whether the time has come. If it hasn't, the task wakes when it does. */
  hasReached(time: number): boolean {
    if (time > this.state.now) this.wakeAt = Math.min(this.wakeAt, time);
    return time <= this.state.now;
  }

  /** Whether every command that has been sent so far has been taken. If that isn't known, the task finds out. */
  hasSynced(): boolean {
    this.wantsSync ||= !this.isSync;
    return this.isSync;
  }

  run<Name extends ActivityName, About>(
    owner: string,
    job: ActivityJob<Name, About>,
    input: InputOf<Name> & Pick<ForTask, 'onlyIfRecorded'>,
    { about, label = job.name, stops, ...options }: StartOptions<About> = {},
  ): void {
    const { begun } = this.state;
    // After a lost workflow task, the same ID lets a local activity join its earlier run.
    const flight = this.launch(owner, job, about, options.local ? label : `${label}-${++this.state.counts.flights}`);
    const command: ActivityCommand = {
      type: 'activity',
      id: flight.id,
      name: job.activity,
      input: { task: begun?.task, stored: this.takeMarks(), ...input },
      heartbeatTimeout: begun?.profile.liveness ?? maxSilence,
      ...options,
    };
    Object.assign(flight, { stops, isActivity: true, local: options.local ? command : undefined });
    if (options.local) this.locals.set(owner, flight);
    this.commands.push(command);
    if (begun && !job.leavesLog && !options.elsewhere) this.carriers.push([command, flight]);
  }

  /** The job's result is false where the workflow is no longer open. */
  signal<About>(
    owner: string,
    job: Job<boolean, About>,
    [workflowId, name, ...args]: [workflowId: string, name: string, ...args: unknown[]],
    about?: About,
  ): void {
    const { id } = this.launch(owner, job, about, job.name);
    this.commands.push({ type: 'signal', id, workflowId, name, args });
  }

  startChild<About>(
    owner: string,
    job: Job<boolean, About>,
    child: Omit<ChildCommand, 'type' | 'id'>,
    about?: About,
  ): void {
    this.commands.push({ type: 'child', id: this.launch(owner, job, about, job.name).id, ...child });
  }

  /** The flight still has to end. Its result, or its failure, says how it did. */
  cancel(owner: string): void {
    const flight = this.state.flights[owner];
    if (!flight || flight.cancelled || !this.hasSynced()) return;
    flight.cancelled = true;
    // Between a local attempt and its retry, nothing is running.
    if (flight.retryAt !== undefined) this.land(owner, { isLogged: false });
    else this.commands.push({ type: 'cancel', id: flight.id });
  }

  /** Entries that may not have been logged are sent again, which is safe, since the store takes each once. */
  land(owner: string, { isLogged }: { isLogged: boolean }): void {
    const { job, entries = [] } = this.state.flights[owner] as Flight;
    delete this.state.flights[owner];
    this.locals.delete(owner);
    this.counts.set(job, this.count({ name: job }) - 1);
    if (!isLogged) this.state.outbox.unshift(...entries);
    this.changed = true;
  }

  reply(update: string | undefined, refusal?: Reason): void {
    if (update === undefined) return;
    this.commands.push({
      type: 'reply',
      id: update,
      refusal: refusal && { code: refusal.code, message: refusal.message },
    });
  }

  /** Each mark is looked for at least once, since a later one may be from after a restore. */
  private takeMarks(): Stored | undefined {
    const { begun, lineage, marks, ending } = this.state;
    if (!begun || !marks) return undefined;
    this.state.marks = marks.toSorted().slice(-1);
    return { root: lineage && begun.root, marks: [...marks], isEnding: ending && true };
  }

  private launch(owner: string, { name }: Pick<Job, 'name'>, about: unknown, label: string): Flight {
    if (this.isBusy(owner)) throw new Error(`"${owner}" already has something in flight.`);
    const flight: Flight = { id: `${owner}${flightMark}${label}`, job: name, about };
    this.state.flights[owner] = flight;
    this.counts.set(name, this.count({ name }) + 1);
    return flight;
  }
}

export function ownerOf(flightId: string): string {
  return flightId.slice(0, flightId.lastIndexOf(flightMark));
}
