// Runs a task and its sub-agents in this process, on a timeline: the real state machine and activities, and no server.
import { setTimeout as sleep } from 'node:timers/promises';
import { asyncLocalStorage, type Context } from '@temporalio/activity';
import { FailedResult } from '../activities/failed-result.js';
import { implementations } from '../activities/index.js';
import type { Lineage } from '../core/contracts/orders.js';
import { messageOf, YnuoError } from '../core/errors.js';
import type { ActivityCommand, ChildCommand, Event } from '../core/machine/machine.js';
import { Mailbox, type Order } from '../core/machine/mailbox.js';
import { initialState, type State } from '../core/machine/state.js';
import { taskWorkflowType } from '../core/names.js';
import { taskMachine } from '../core/rules/step.js';
import type { TaskRequest, TaskResult } from '../core/task.js';
import { scrub } from '../platform/redaction/scrub.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';
import { RetryLater } from '../runtime/retries.js';
import type { Runtime } from '../runtime/task-context.js';
import type { Timeline } from './timeline.js';

type Place = Pick<TaskRecord, 'taskId' | 'namespace' | 'taskQueue'>;

/** These only look for something that another party has to change. */
const polls = ['checkOrder', 'checkObstacles', 'recordEvents'];
const retryDelay = 100;

/** The machine keeps parts of what it is given, as if that had come over the wire. */
const copyOf = <T>(value: T): T => (value === undefined ? value : JSON.parse(JSON.stringify(value)));

export class LocalWorkflows {
  readonly mailboxes = new Map<string, Mailbox<State>>();
  result?: TaskResult;
  /** How many polls have followed the last other activity. */
  idlePolls = 0;
  private readonly cancellers = new Map<string, AbortController>();

  constructor(
    private readonly runtime: Runtime,
    private readonly timeline: Timeline,
    private readonly root: Place,
    /** Stops the activities. A cancellation is only in their context, since the record decides how far a call got. */
    private readonly signal: AbortSignal,
    /** The times of the commands that the task is to take before it is done. */
    private readonly interruptions: number[],
  ) {}

  start(request: TaskRequest, workflowId = this.root.taskId, lineage?: Lineage): void {
    const { now: at } = this.timeline;
    const mailbox = new Mailbox(taskMachine, initialState(copyOf(request), at, lineage));
    const run = { workflowId, runId: workflowId, firstRunId: workflowId, taskQueue: this.root.taskQueue };
    this.mailboxes.set(workflowId, mailbox);
    for (const order of mailbox.start({ type: 'start', run, at })) this.carryOut(mailbox, order);
  }

  /** Returns whether the workflow is there to take it. */
  send(workflowId: string, name: string, ...args: unknown[]): boolean {
    const mailbox = this.mailboxes.get(workflowId);
    if (mailbox) this.post(mailbox, { type: 'signal', name, args: copyOf(args) });
    return mailbox?.isOver === false;
  }

  private post(mailbox: Mailbox<State>, event: Event | { type: 'tick' }, at = 0): void {
    this.timeline.schedule(at, () => {
      if (event.type === 'tick') mailbox.putLocal({ type: 'tick', at: this.timeline.now });
      else mailbox.put(event);
      for (const order of mailbox.drain('short')) this.carryOut(mailbox, order);
    });
  }

  private carryOut(mailbox: Mailbox<State>, order: Order): void {
    const { workflowId } = mailbox.state.run;
    const report = (id: string, result: boolean): void => this.post(mailbox, { type: 'result', id, result });
    if (order.type === 'activity') this.startActivity(mailbox, order);
    else if (order.type === 'cancel') this.cancellers.get(workflowId + order.id)?.abort();
    else if (order.type === 'clock') this.post(mailbox, { type: 'tick' });
    else if (order.type === 'timer') this.post(mailbox, order, order.due);
    else if (order.type === 'signal') report(order.id, this.send(order.workflowId, order.name, ...order.args));
    else if (order.type === 'child') report(order.id, this.startChild(order));
    else if (order.type === 'end' && !mailbox.state.lineage) this.result = order.result;
  }

  private startChild({ workflowType, workflowId, args }: ChildCommand): boolean {
    const [request, { lineage }] = copyOf(args) as [TaskRequest, { lineage: Lineage }];
    if (workflowType === taskWorkflowType) this.start(request, workflowId, lineage);
    return workflowType === taskWorkflowType;
  }

  private startActivity(mailbox: Mailbox<State>, command: ActivityCommand): void {
    const { id, name } = command;
    const { workflowId } = mailbox.state.run;
    const canceller = new AbortController();
    const input = copyOf(command.input);
    this.idlePolls = polls.includes(name) ? this.idlePolls + 1 : 0;
    this.cancellers.set(workflowId + id, canceller);
    if (name === 'cancelTask') this.post(mailbox, { type: 'cancel' });
    const run = async (): Promise<void> => {
      const { namespace, taskQueue } = this.root;
      const workflowExecution = { workflowId, runId: workflowId };
      const info = { activityId: id, attempt: 1, isLocal: false, namespace, taskQueue, workflowExecution };
      // It has no client, logger or metrics, so nothing of a replay can reach Temporal or a dashboard.
      const context = { info, cancellationSignal: canceller.signal } as unknown as Context;
      const outcome = await asyncLocalStorage.run(context, () => this.runActivity({ ...command, input }, info));
      this.cancellers.delete(workflowId + id);
      const isLast = name === 'writeAnswer' && !mailbox.state.lineage;
      const next = isLast ? this.interruptions.find((at) => at > this.timeline.now) : undefined;
      this.post(mailbox, outcome, next === undefined ? 0 : next + 1);
    };
    this.timeline.schedule(0, () => this.timeline.start(run));
  }

  private async runActivity({ id, name, input }: ActivityCommand, info: { attempt: number }): Promise<Event> {
    const { timeline, signal } = this;
    const ended = (result: unknown): Event => ({ type: 'result', id, result: copyOf(result), at: timeline.now });
    if (name === 'cancelTask' || name === 'checkOrder') return ended(null);
    for (; ; info.attempt += 1) {
      try {
        return ended(await implementations[name as keyof typeof implementations](this.runtime, input as never, signal));
      } catch (error) {
        if (error instanceof FailedResult) return ended(error.details?.[0]);
        if (!(error instanceof RetryLater) || signal.aborted) {
          const code = error instanceof YnuoError ? error.code : 'unexpected';
          return { type: 'failure', id, reason: { code, message: scrub(messageOf(error)) } };
        }
        const delay = error.delay ?? retryDelay;
        // A real model needs real time to recover.
        if (name !== 'callTool') await sleep(delay, undefined, { signal }).catch(() => {});
        await timeline.sleepUntil(timeline.now + delay);
      }
    }
  }
}
