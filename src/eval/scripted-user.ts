import type { Task } from '../client/index.js';
import { isUnanswered } from '../client/temporal/workers.js';
import { permissionsAsked, whyNotApprover } from '../core/approvers.js';
import { hasCode, messageOf } from '../core/errors.js';
import type { TaskEvent } from '../core/events.js';
import { isObject, type Json, type JsonObject } from '../core/json.js';
import { holdsUp } from '../core/machine/work.js';
import { quote } from '../core/suggest.js';
import type { Approvers, TaskResult, Wait } from '../core/task.js';
import { includes, toAttachmentInputs } from './calls.js';
import type { Arrival, Case, CaseVerdict } from './case-schema.js';

const checkInterval = 250;

/** The request or the task has ended since it was seen. */
function passOver(error: unknown): undefined {
  if (!hasCode(error, 'unknown_request') && !hasCode(error, 'task_ended')) throw error;
}

/** Plays as many people as the request needs, each with the permission that it asks for. */
async function approve(
  task: Task,
  id: string,
  approvers?: Approvers,
  given: { args?: JsonObject; reason?: string } = {},
): Promise<void> {
  if (!approvers) return task.approve(id, given);
  for (let [serial, left] = [1, approvers.count - approvers.agreed.length]; left > 0; serial += 1) {
    const person = { ...given, by: `approver ${serial}`, permissions: permissionsAsked(approvers) };
    if (whyNotApprover(approvers, person)) continue;
    // This one has approved already, where the whole is tried again for want of an answer.
    await task.approve(id, person).catch((error) => hasCode(error, 'wrong_approver') || Promise.reject(error));
    // An edit ends the request, and any further approvers get a new one.
    left = given.args ? 0 : left - 1;
  }
}

function deliver(task: Task, arrival: Arrival, id: string): Promise<void> {
  const { message, attachments, untrusted, fromUser, event, value, abort, rollback } = arrival;
  if (event !== undefined) return task.emit(event, value, { id });
  if (message === undefined) return task.abort({ reason: abort, rollback });
  const options = { id, untrusted, fromUser, attachments: toAttachmentInputs(attachments) };
  return task.send(message, options);
}

/** Answers a task's requests from the case until the task ends. A request with no scripted reply aborts it. */
export class ScriptedUser {
  readonly waits = new Map<string, Wait>();
  problem?: string;
  private answered = 0;

  private calls = 0;
  private readonly usedVerdicts = new Set<CaseVerdict>();

  constructor(
    private readonly testCase: Case,
    private readonly reveal: (value: Json) => Promise<Json>,
  ) {}

  /** Sends what arrives while this call runs. */
  async noteCall(task: Task): Promise<void> {
    const number = ++this.calls;
    await this.send(task, ({ atCall }) => atCall === number);
  }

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
      await this.send(task, ({ atCall, atRequest }) => atCall === undefined && atRequest === undefined);
      for await (const part of task.watch({ text: false })) {
        if ('at' in part) events.push(part);
        if (part.type !== 'status') continue;
        for (const wait of part.status.waitingFor.filter((open) => holdsUp(open) && !this.waits.has(open.id))) {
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

  private async send(task: Task, isDue: (arrival: Arrival) => boolean): Promise<Arrival[]> {
    const { arrivals = [] } = this.testCase;
    const due = arrivals.filter(isDue);
    for (const arrival of due) {
      const number = arrivals.indexOf(arrival) + 1;
      await deliver(task, arrival, `arrival-${number}`).catch((error) => {
        if (!hasCode(error, 'task_ended')) this.problem ??= `Arrival ${number} was refused. ${messageOf(error)}`;
      });
    }
    return due;
  }

  /** Gives the unused verdict whose arguments are most like the request's. Returns false where there is none. */
  private async giveVerdict(task: Task, wait: Exclude<Wait, { kind: 'question' }>): Promise<boolean> {
    const fitting = (this.testCase.verdicts ?? []).filter(
      (verdict) =>
        !this.usedVerdicts.has(verdict) &&
        verdict.tool === wait.tool &&
        (verdict.outcome !== undefined) === (wait.kind === 'unknown_outcome'),
    );
    if (fitting.length === 0) return false;
    const shown = wait.argsRef ? await task.read(wait.argsRef) : (wait.args ?? {});
    const verdict = mostAlike(fitting, await this.reveal(shown)) as CaseVerdict;
    const { outcome, output, edit, reason } = verdict;
    if (outcome) await task.resolve(wait.id, outcome === 'happened' ? { outcome, output } : outcome);
    else if (!verdict.approve) await task.reject(wait.id, { reason });
    else {
      const edited = Object.entries({ ...(isObject(shown) && shown), ...edit }).filter(
        ([name]) => edit?.[name] !== null,
      );
      const args = edit && Object.fromEntries(edited);
      await approve(task, wait.id, wait.kind === 'approval' ? wait.approvers : undefined, { args, reason });
    }
    this.usedVerdicts.add(verdict);
    return true;
  }

  private async settlePatiently(task: Task, wait: Wait): Promise<string | undefined> {
    try {
      return await this.settle(task, wait);
    } catch (error) {
      if (hasCode(error, 'invalid_arguments')) return `The case's edit was refused. ${messageOf(error)}`;
      return isUnanswered(error) ? this.settlePatiently(task, wait) : passOver(error);
    }
  }

  /** Says what the case lacks, where it has no reply. */
  private async settle(task: Task, wait: Wait): Promise<string | undefined> {
    const { answers, approvals, resolutions } = this.testCase;
    const sent = await this.send(task, ({ atRequest }) => atRequest === this.waits.size + 1);
    if (sent.some(({ abort }) => abort !== undefined)) return undefined;
    // A message answers a question, and withdraws a request whose call a model chose.
    const hasMessage = sent.some(({ message }) => message !== undefined);
    if (hasMessage && !(await task.status()).waitingFor.some(({ id }) => id === wait.id)) return undefined;
    if (wait.kind !== 'question' && (await this.giveVerdict(task, wait))) return undefined;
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

/** The first of those that share most arguments with a call. */
function mostAlike<T extends { args?: JsonObject }>(candidates: T[], actual: unknown): T | undefined {
  const shared = ({ args = {} }: T): number =>
    Object.entries(args).filter(([name, value]) => includes(actual, { [name]: value })).length;
  return candidates.reduce<T | undefined>(
    (best, next) => (best && shared(best) >= shared(next) ? best : next),
    undefined,
  );
}
