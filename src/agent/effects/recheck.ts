// While a write waits for a person, what made it right may change. So the reads behind its guards are made again.

import type { CallReply, CallRequest, GuardedStep } from '../../core/contracts/calls.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { canonicalJson, type Json, type JsonObject } from '../../core/json.js';
import type { Step, ToolStep, ValueStep } from '../../core/plans/plan.js';
import { dependenciesOf, isCondition, mentionsItem, stepsReferencedBy } from '../../core/plans/references.js';
import { criterionOf } from '../../core/plans/step-kinds.js';
import { isChosenList, stepsBehind } from '../../core/plans/taint.js';
import { digest } from '../../platform/digest.js';
import {
  type Bindings,
  evaluateCondition,
  inRound,
  Resolver,
  resolveReferences,
  tryResolve,
} from '../../platform/expressions/resolve.js';
import type { LedgerEntry } from '../../platform/store/effects/ledger.js';
import { acceptanceFailure } from '../../runtime/parse-masked.js';
import { loadLargeSteps } from '../../runtime/steps.js';
import { loadTaskContext, type TaskContext } from '../../runtime/task-context.js';
import { judgeResult } from '../reflection/judge-result.js';
import { computeValue, itemsOf } from '../steps/open-step.js';

const perhapsOwnWrite = "What it rests on has changed, perhaps by the task's own write.";

type Read = (task: TaskContext, request: CallRequest) => Promise<CallReply>;

/** One for the write's own step, and one for each controller's step that led to it and whose agent this worker has. */
export async function rechecksOf(task: TaskContext, request: CallRequest, read: Read): Promise<Recheck[]> {
  const { runtime, signal } = task;
  const rechecks = request.guards ? [new Recheck(task, { ...request, guards: request.guards }, read)] : [];
  for (const order of request.orderGuards ?? []) {
    const record = await runtime.store.tasks.get(order.task);
    if (!record || !runtime.agents.has(record.agent)) continue;
    rechecks.push(
      new Recheck(await loadTaskContext(runtime, order.task, signal), await loadLargeSteps(task, order), read),
    );
  }
  return rechecks;
}

/** What the task's own writes have done to a verdict can be told only by a reading from between them and the wait. */
export class Recheck {
  private readonly reads: ToolStep[];

  constructor(
    private readonly task: TaskContext,
    private readonly request: GuardedStep,
    private readonly read: Read,
  ) {
    this.reads = request.guards.reads;
  }

  get hasWaited(): boolean {
    return this.request.guards.waits !== undefined;
  }

  /** Before a wait, or after a write that others may still wait behind. It gives what an approver should know. */
  async noteOwnWrites(): Promise<string | undefined> {
    const { calls, lastWrite } = await this.lookBack();
    const reading = lastWrite && (await this.readAgain(calls, `after:${lastWrite}:${this.request.guards.waits}`));
    if (!reading || typeof reading === 'string') return undefined;
    const problem = await this.whyBroken(reading);
    await this.mark(problem ? `excused:${digest([...reading])}` : `held:${lastWrite}`);
    return problem && `${perhapsOwnWrite} ${problem}`;
  }

  /** Throws `stale_check`. Where the task's own write may be the cause, it gives a reason to ask a person, once. */
  async confirm(requestId: string): Promise<string | undefined> {
    if (!this.hasWaited || (await this.has(`asked:${requestId}`))) return undefined;
    const { calls, lastWrite } = await this.lookBack();
    const reading = await this.readAgain(calls, `${requestId}:${this.request.guards.waits}`);
    const problem = typeof reading === 'string' ? reading : await this.whyBroken(reading);
    if (!problem) return undefined;
    if (typeof reading === 'string' || !lastWrite || (await this.has(`held:${lastWrite}`)))
      throw new YnuoError(
        'stale_check',
        `The write was not made, because what it rests on has changed while it waited. ${problem}`,
      );
    if (await this.has(`excused:${digest([...reading])}`)) return undefined;
    await this.mark(`asked:${requestId}`);
    return `${perhapsOwnWrite} ${problem}`;
  }

  /** `lastWrite` names the task's latest write, if one may have come after the reads. */
  private async lookBack(): Promise<{ calls: LedgerEntry[]; lastWrite?: string }> {
    const { root, path } = this.task.record;
    const all = await this.task.store.ledger.list(root, '', ['read', 'write'], ['done', 'sent', 'unknown']);
    const isOf = (call: LedgerEntry, read: ToolStep): boolean =>
      call.stepId === read.id && (call.item ?? 0) >= (this.callsOf(read).first ?? 0);
    const calls = all.filter((call) => call.path === path && this.reads.some((read) => isOf(call, read)));
    const readAt = calls[0]?.sequence ?? 0;
    const later = all.filter(({ effect, sequence }) => effect === 'write' && (sequence === 0 || sequence > readAt));
    // Of a result that a rerun reuses, this task doesn't know which writes came after it.
    return {
      calls,
      lastWrite:
        later.length > 0 || calls.length === 0 ? digest(later.map((one) => [one.requestId, one.state])) : undefined,
    };
  }

  /** The fresh results by step, or why there are none. A repair or a fallback may have changed the planned call. */
  private async readAgain(calls: LedgerEntry[], position: string): Promise<Map<string, Json> | string> {
    const { task, request } = this;
    const results = new Map<string, Json>();
    for (const outline of this.reads) {
      const { step } = await loadLargeSteps(task, { step: outline });
      const earlier = await task.result(request.scope, step.id);
      const outputs: Json[] = [];
      const { first, isList } = this.callsOf(step);
      for (const [index, before] of (isList ? ((earlier ?? []) as Json[]) : [earlier]).entries()) {
        const item = first === undefined ? undefined : first + index;
        const made = calls.findLast((call) => call.stepId === step.id && call.item === item);
        if (before === null && !made) {
          outputs.push(null);
          continue;
        }
        const reply = await this.read(task, {
          ...{ task: request.task, scope: { ...request.scope, firstItem: first }, item, position, isRecheck: true },
          // Under a name of its own, since the step has ended.
          step: { ...step, id: `${step.id} (again)` },
          tool: made?.tool ?? step.tool,
          fallbackFor: step.tool,
          args: made?.args,
          decision: `a check before ${request.step.id}`,
        });
        if (reply.kind !== 'ok')
          return `Step "${step.id}" could not be read again. ${reply.kind === 'failed' ? reply.reason.message : ''}`;
        outputs.push(await task.load(reply.value));
      }
      results.set(step.id, isList ? outputs : (outputs[0] ?? null));
    }
    return results;
  }

  /** The item of a read's first call, if it has one, and whether its result is a list of its calls' results. */
  private callsOf({ id, forEach }: ToolStep): { first?: number; isList: boolean } {
    const [, first, isList] = this.request.guards.rounds?.find(([read]) => read === id) ?? [];
    return isList === undefined
      ? { first: forEach === undefined ? undefined : 0, isList: forEach !== undefined }
      : { first, isList };
  }

  private async whyBroken(fresh: Map<string, Json>): Promise<string | undefined> {
    const { task, request } = this;
    for (const step of this.reads) {
      const [before, now = null] = [await task.result(request.scope, step.id), fresh.get(step.id)];
      const { first, isList } = this.callsOf(step);
      const [earlier, later] = isList ? ([before, now] as Json[][]) : [[before], [now]];
      for (const [index, result] of later?.entries() ?? []) {
        if (canonicalJson(result) === canonicalJson(earlier?.[index])) continue;
        const problem = await this.whyRefused(step, first === undefined ? undefined : first + index, result);
        if (problem) return problem;
      }
    }
    const whole = (steps: Step[] = []): Promise<Step[]> =>
      Promise.all(steps.map(async (outline) => (await loadLargeSteps(task, { step: outline })).step));
    const old = await task.stepBindings(request, stepsBehind(request.guards).flatMap(dependenciesOf));
    const now = { ...old, steps: new Map([...old.steps, ...fresh]) };
    try {
      for (const step of (await whole(request.guards.values)) as ValueStep[])
        now.steps.set(step.id, computeValue(step, step.value as Json, new Resolver(inRound(step, now))) ?? null);
      return this.whyNotDue(old, now, await whole(request.guards.groups));
    } catch (error) {
      if (hasCode(error, 'bad_reference') || hasCode(error, 'bad_condition')) return error.message;
      throw error;
    }
  }

  private async whyRefused(outline: ToolStep, item: number | undefined, result: Json): Promise<string | undefined> {
    const { task, request } = this;
    const place = await loadLargeSteps(task, {
      task: request.task,
      step: outline,
      item,
      scope: { ...request.scope, firstItem: this.callsOf(outline).first },
    });
    const broken = await acceptanceFailure(task, place, result);
    if (broken) return `The result of step "${outline.id}" ${broken}`;
    if (outline.assumes === undefined && !criterionOf(outline)) return undefined;
    const position = `recheck:${digest(outline.id, item, result)}`;
    const judged = await judgeResult(task, { ...place, position, value: await task.save(result) });
    return judged.verdict === 'accepted' ? undefined : judged.message;
  }

  /** A list may have another order by now, so the call is due if any of its items would lead to it. */
  private whyNotDue(old: Bindings, fresh: Bindings, groups: Step[]): string | undefined {
    const { step, item } = this.request;
    const assumed = [step.assumes ?? []]
      .flat()
      .filter((text) => isCondition(text) && !stepsReferencedBy(text).includes(step.id));
    // The step's own list or, without one, its group's gives the item.
    const owner = step.forEach === undefined ? groups[0] : step;
    const outer = groups.filter((group) => group !== owner || !mentionsItem(group.when));
    const closed = outer.find((group) => !evaluateCondition(group.when ?? true, inRound({ group: group.id }, fresh)));
    if (closed) return `${closed.when} is no longer true.`;
    const conditions = [owner?.when ?? true, step.when ?? true, ...assumed];
    const firstBroken = (bindings: Bindings) => conditions.find((condition) => !evaluateCondition(condition, bindings));
    if (item === undefined || !owner || !isChosenList(owner.forEach, conditions, owner.id)) {
      const broken = firstBroken(fresh);
      return broken === undefined ? undefined : `${broken} is no longer true.`;
    }
    const args = (('args' in step && step.args) || ('instruction' in step ? step.instruction : {})) as Json;
    const withItem = (bindings: Bindings, candidate: Json): Bindings => {
      const round =
        owner === step ? [] : [[owner.id, { ...(old.steps.get(owner.id) as JsonObject), item: candidate }] as const];
      return { ...bindings, item: candidate, steps: new Map([...bindings.steps, ...round]) };
    };
    const wanted = canonicalJson(resolveReferences(args, old));
    const isDue = itemsOf(owner, new Resolver(inRound(owner, fresh))).some((candidate) => {
      const made = tryResolve(args, withItem(old, candidate));
      return (
        'value' in made && canonicalJson(made.value) === wanted && firstBroken(withItem(fresh, candidate)) === undefined
      );
    });
    return isDue ? undefined : `Item ${item} is no longer among those that the step is for.`;
  }

  /** Steps with the same guards share what is known of them. */
  private keyOf(mark: string): string {
    const { step, item } = this.request;
    const isOwn = step.group !== undefined || isChosenList(step.forEach, step.when, undefined);
    const own = isOwn ? [step.id, item] : undefined;
    return `guard:${digest(this.task.record.path, this.reads, step.when, step.assumes, own)}:${mark}`;
  }

  private has(mark: string): Promise<boolean> {
    return this.task.store.events.hasMark(this.task.record.root, this.keyOf(mark));
  }

  private mark(mark: string): Promise<void> {
    return this.task.store.events.mark(this.task.record, this.keyOf(mark));
  }
}
