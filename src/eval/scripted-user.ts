import { setTimeout as sleep } from 'node:timers/promises';
import type { Task } from '../client/index.js';
import { YnuoError } from '../core/errors.js';
import { quote } from '../core/suggest.js';
import type { TaskResult, Wait } from '../core/task.js';
import type { Case } from './case.js';

const pollInterval = 250;
/** The request or the task has ended since it was seen, or the worker is too busy to answer. */
const transientCodes = ['unknown_request', 'task_ended', 'no_worker', 'workers_busy'];

/** Answers a task's requests from the case until the task ends. A request with no scripted reply aborts it. */
export class ScriptedUser {
  readonly waits = new Map<string, Wait>();
  problem?: string;
  private answered = 0;

  constructor(private readonly testCase: Case) {}

  async runToEnd(task: Task, mustStop: () => boolean): Promise<TaskResult> {
    const ending = task.result({ onWarning: () => {} });
    let aborted = false;
    for (;;) {
      const result = await Promise.race([ending, sleep(pollInterval)]);
      if (result) return result;
      try {
        if (aborted) continue;
        for (const wait of (await task.status()).waitingFor) {
          if (this.waits.has(wait.id)) continue;
          this.problem ??= await this.settle(task, wait);
          this.waits.set(wait.id, wait);
        }
        if (this.problem === undefined && !mustStop()) continue;
        await task.abort({ reason: 'The evaluation ended the run.' });
        aborted = true;
      } catch (error) {
        if (!(error instanceof YnuoError && transientCodes.includes(error.code))) throw error;
      }
    }
  }

  /** Says what the case lacks, where it has no reply. */
  private async settle(task: Task, wait: Wait): Promise<string | undefined> {
    const { answers, approvals, resolutions } = this.testCase;
    if (wait.kind === 'question') {
      const answer = answers[this.answered];
      if (answer === undefined) return `The task asked ${quote(wait.question)}, and the case has no "answers" left.`;
      await task.answer(wait.id, answer);
      this.answered += 1;
    } else if (wait.kind === 'plan') {
      await task.approve(wait.id);
    } else if (wait.kind === 'approval') {
      const approved = approvals.get(wait.tool);
      if (approved === undefined)
        return `The task asked to approve ${wait.tool}, which is not in the case's "approvals".`;
      await (approved ? task.approve(wait.id) : task.reject(wait.id));
    } else {
      const resolution = resolutions.get(wait.tool);
      // The task asks again about a result that it can't use, and would get the same one for ever.
      const isRepeat = [...this.waits.values()].some(
        (other) => other.kind === wait.kind && other.requestId === wait.requestId,
      );
      if (resolution === undefined || isRepeat) {
        return `${wait.message} The case's "resolutions" do not settle that.`;
      }
      await task.resolve(wait.id, resolution);
    }
    return undefined;
  }
}
