// The activities that one worker is running. It learns of a cancellation by describing their workflows, which Temporal
// Cloud doesn't bill, and which takes one request for all the calls of a task.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '@temporalio/activity';
import { CancelledFailure } from '@temporalio/common';
import { messageOf } from '../core/errors.js';
import { heartbeatInterval } from '../core/limits.js';
import {
  type ActivityHolder,
  activityKey,
  isNotFound,
  type PendingActivity,
  pendingState,
  type RunningActivity,
  runningActivities,
} from '../runtime/current-run.js';
import { RetryLater } from '../runtime/retries.js';
import type { Runtime } from '../runtime/task-context.js';

// One run of an activity on this worker. Temporal may give up on an attempt that is still running, as when the worker
// was blocked. A retry then joins the run if it comes to the same worker, and waits for it if it comes to another.

/** Why Temporal cancels an attempt that it has given up on. It says the same of a workflow that was terminated. */
const givenUp = ['NOT_FOUND', 'TIMED_OUT'];
/** How long a call may still take to end by itself once its workflow has no more use for it. */
const timeToFinish = 6_000;
const timeToMask = 50;
const timeToDescribe = 2_000;
const maxProgressInterval = 10_000;

/** The pending activities of the attempt's workflow run. Nothing where Temporal doesn't say. */
async function describePending(context: Context): Promise<PendingActivity[] | undefined> {
  try {
    const { client, info } = context;
    const request = { namespace: info.namespace, execution: info.workflowExecution };
    const { workflowExecutionInfo, pendingActivities } = await client.withDeadline(Date.now() + timeToDescribe, () =>
      client.workflowService.describeWorkflowExecution(request),
    );
    return workflowExecutionInfo?.closeTime ? [] : pendingActivities;
  } catch (error) {
    return isNotFound(error) ? [] : undefined;
  }
}

export class ActivityRun implements RunningActivity {
  readonly startedAt = Date.now();
  wasTakenOver = false;
  private readonly controller = new AbortController();
  readonly signal: AbortSignal = this.controller.signal;
  private readonly deadlines: number[] = [];
  private lease?: ActivityHolder;
  private isHeld = false;
  private heartbeatAt = this.startedAt;
  private progress?: () => Promise<unknown>;
  private details?: unknown;
  private abandonment?: NodeJS.Timeout;

  constructor(
    readonly key: string,
    /** Of the latest attempt. */
    public context: Context,
  ) {}

  join(context: Context): void {
    if (context.info.attempt < this.context.info.attempt) return;
    this.context = context;
    this.heartbeatAt = Date.now();
    this.post();
    const { cancellationSignal } = context;
    const cancel = (): void => {
      if (this.context === context && !givenUp.includes(messageOf(cancellationSignal.reason)))
        this.controller.abort(cancellationSignal.reason);
    };
    if (cancellationSignal.aborted) cancel();
    else cancellationSignal.addEventListener('abort', cancel);
  }

  /** Returns once no other live worker runs the activity. An ordinary first attempt asks nobody. */
  async acquire(lease: ActivityHolder | undefined): Promise<void> {
    if (!lease) return;
    this.lease = lease;
    const { attempt, isLocal, activityId } = this.context.info;
    const { hasStalled } = lease;
    // A local activity is repeated with its workflow task, as a first attempt.
    const mayBeRepeat = attempt > 1 || hasStalled || (isLocal && lease.hasStalledPeer);
    for (;;) {
      // Each posts before it looks, so of two that start together at least one sees the other.
      this.setHeld(true);
      const others = mayBeRepeat ? await lease.findElsewhere(this.key) : [];
      this.wasTakenOver = others.length > 0;
      if (others.every(({ lapsed }) => lapsed)) break;
      this.setHeld(false);
      await sleep(100 + Math.random() * 200, undefined, { signal: this.signal });
    }
    const pending = hasStalled && !isLocal && (await describePending(this.context));
    if (pending && !pending.some((other) => other.activityId === activityId && this.isLatest(other)))
      throw new RetryLater('The attempt was taken back while its worker was blocked.');
  }

  end(): void {
    clearTimeout(this.abandonment);
    this.setHeld(false);
  }

  announceDeadline(deadline: number): () => void {
    this.deadlines.push(deadline);
    this.post();
    return () => {
      this.deadlines.splice(this.deadlines.indexOf(deadline), 1);
      this.post();
    };
  }

  reportProgress(details: () => Promise<unknown>): void {
    this.progress = details;
  }

  /** Temporal Cloud bills each heartbeat. So progress is sent less often the longer a call runs. */
  heartbeatIfDue(): void {
    const { heartbeatTimeoutMs } = this.context.info;
    const now = Date.now();
    const silence = now - this.heartbeatAt;
    const hasNews = this.progress && silence >= Math.min((now - this.startedAt) / 4, maxProgressInterval);
    if (hasNews || this.lease?.isOverdue || (heartbeatTimeoutMs && silence >= heartbeatInterval(heartbeatTimeoutMs)))
      void this.heartbeat();
  }

  /** Acts on what Temporal says of the activity. The answer to a heartbeat is what cancels an attempt. */
  heed(pending: PendingActivity[] | undefined): void {
    const own = pending?.find(({ activityId }) => activityId === this.context.info.activityId);
    const abort = (): void => this.controller.abort(new CancelledFailure('NOT_FOUND'));
    if (!pending) void this.heartbeat();
    else if (!own) this.abandonment ??= setTimeout(abort, timeToFinish).unref();
    else if (own.state !== pendingState.cancelRequested || this.signal.aborted) return;
    else if (this.isLatest(own)) void this.heartbeat();
    else abort();
  }

  private isLatest({ attempt, state }: PendingActivity): boolean {
    return attempt === this.context.info.attempt && state !== pendingState.scheduled;
  }

  private async heartbeat(): Promise<void> {
    this.heartbeatAt = Date.now();
    const masking = this.progress?.().then((masked) => {
      this.details = masked;
    });
    this.progress = undefined;
    // Masking needs the store, for which a heartbeat must not wait long.
    if (masking && (await Promise.race([masking, sleep(timeToMask, 'late')])))
      void masking.then(() => {
        this.progress ??= async () => this.details;
      });
    this.context.heartbeat(this.details);
  }

  private setHeld(isHeld: boolean): void {
    if (this.isHeld && !isHeld) this.lease?.drop(this.key);
    this.isHeld = isHeld;
    this.post();
  }

  private post(): void {
    if (!this.isHeld) return;
    const { workflowExecution, attempt } = this.context.info;
    const deadline = this.deadlines.length > 0 ? Math.min(...this.deadlines) : undefined;
    this.lease?.hold({ key: this.key, workflowId: workflowExecution?.workflowId ?? '', attempt, deadline });
  }
}

const checkInterval = 100;
const describeInterval = 500;

export class ActivityRuns {
  private readonly runs = new Map<string, { run: ActivityRun; result: Promise<unknown> }>();
  /** By workflow run. It is infinite while a request is under way. */
  private readonly describedAt = new Map<string, number>();
  private timer?: NodeJS.Timeout;

  constructor(private readonly runtime: () => Promise<Runtime>) {}

  /** `id` names the activity within its workflow run. `open` resolves once the work may begin. */
  run<Result>(
    context: Context,
    id: string,
    work: (open: () => Promise<Runtime>, signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const key = activityKey(runIdOf(context), id);
    const earlier = this.runs.get(key);
    if (earlier && !earlier.run.signal.aborted) {
      earlier.run.join(context);
      return earlier.result as Promise<Result>;
    }
    const run = new ActivityRun(key, context);
    runningActivities.set(context, run);
    run.join(context);
    const open = async (): Promise<Runtime> => {
      const runtime = await this.runtime();
      await run.acquire(runtime.lease);
      return runtime;
    };
    const result = work(open, run.signal).finally(() => {
      run.end();
      if (this.runs.get(key)?.run === run) this.runs.delete(key);
    });
    earlier?.run.end();
    this.runs.set(key, { run, result });
    this.timer ??= setInterval(() => this.check(), checkInterval).unref();
    return result;
  }

  private check(): void {
    const byWorkflow = new Map<string, [ActivityRun, ...ActivityRun[]]>();
    for (const { run } of this.runs.values()) {
      // A local activity has no heartbeats, and its own worker cancels it.
      if (run.context.info.isLocal) continue;
      run.heartbeatIfDue();
      const runId = runIdOf(run.context);
      if (!byWorkflow.get(runId)?.push(run)) byWorkflow.set(runId, [run]);
    }
    for (const runId of this.describedAt.keys()) if (!byWorkflow.has(runId)) this.describedAt.delete(runId);
    for (const [runId, runs] of byWorkflow) {
      if (Date.now() - Math.max(this.describedAt.get(runId) ?? 0, runs[0].startedAt) < describeInterval) continue;
      const askedAt = Date.now();
      this.describedAt.set(runId, Number.POSITIVE_INFINITY);
      void describePending(runs[0].context).then((pending) => {
        this.describedAt.set(runId, askedAt);
        for (const run of runs) if (this.runs.get(run.key)?.run === run) run.heed(pending);
      });
    }
    if (this.runs.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }
}

function runIdOf({ info }: Context): string {
  return info.workflowExecution?.runId ?? '';
}
