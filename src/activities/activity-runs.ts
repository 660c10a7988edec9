// The activities that one worker is running. It learns of a cancellation by describing their workflows, which Temporal
// Cloud doesn't bill, and which takes one request for all the calls of a task.
import type { Context } from '@temporalio/activity';
import { activityKey, runningActivities } from '../runtime/current-run.js';
import type { Runtime } from '../runtime/task-context.js';
import { ActivityRun, describePending } from './activity-run.js';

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
