import type { Task } from '../client/index.js';
import { isUnanswered } from '../client/workers.js';
import { permissionsAsked, whyNotApprover } from '../core/approvers.js';
import { hasCode } from '../core/errors.js';
import type { TaskEvent } from '../core/events.js';
import { quote } from '../core/suggest.js';
import type { Approvers, TaskResult, Wait } from '../core/task.js';
import type { Case } from './case.js';

const checkInterval = 250;

/** The request or the task has ended since it was seen. */
function passOver(error: unknown): undefined {
  if (!hasCode(error, 'unknown_request') && !hasCode(error, 'task_ended')) throw error;
}

/** Plays as many people as the request needs, each with the permission that it asks for. */
async function approve(task: Task, id: string, approvers?: Approvers): Promise<void> {
  if (!approvers) return task.approve(id);
  for (let [serial, left] = [1, approvers.count - approvers.agreed.length]; left > 0; serial += 1) {
    const person = { by: `approver ${serial}`, permissions: permissionsAsked(approvers) };
    if (whyNotApprover(approvers, person)) continue;
    // This one has approved already, where the whole is tried again for want of an answer.
    await task.approve(id, person).catch((error) => hasCode(error, 'wrong_approver') || Promise.reject(error));
    left -= 1;
  }
}

/** Answers a task's requests from the case until the task ends. A request with no scripted reply aborts it. */
export class ScriptedUser {
  readonly waits = new Map<string, Wait>();
  problem?: string;
  private answered = 0;

  constructor(private readonly testCase: Case) {}

  /** Returns the result and the whole log. */
  async runToEnd(task: Task, mustStop: () => boolean): Promise<{ result: TaskResult; events: TaskEvent[] }> {
    const events: TaskEvent[] = [];
    let aborting: Promise<void> | undefined;
    const abortIfNeedBe = (): void => {
      if (this.problem === undefined && !mustStop()) return;
      aborting ??= task.abort({ reason: 'The evaluation ended the run.' }).catch(passOver);
      aborting.catch(() => {});
    };
    const timer = setInterval(abortIfNeedBe, checkInterval);
    try {
      for await (const part of task.watch({ text: false })) {
        if ('at' in part) events.push(part);
        if (part.type !== 'status') continue;
        for (const wait of part.status.waitingFor.filter(({ id }) => !this.waits.has(id))) {
          if (!aborting) this.problem ??= await this.settlePatiently(task, wait);
          this.waits.set(wait.id, wait);
        }
        abortIfNeedBe();
      }
    } finally {
      clearInterval(timer);
    }
    await aborting;
    return { result: await task.result({ onWarning: () => {} }), events };
  }

  private async settlePatiently(task: Task, wait: Wait): Promise<string | undefined> {
    try {
      return await this.settle(task, wait);
    } catch (error) {
      return isUnanswered(error) ? this.settlePatiently(task, wait) : passOver(error);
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
      await (approved ? approve(task, wait.id, wait.approvers) : task.reject(wait.id));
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
