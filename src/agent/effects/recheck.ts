// While a write waits for a person, what made it right may change. So the reads behind its guards are made again.
import { criterionOf } from '../../core/acceptance.js';
import { evaluateCondition, isCondition } from '../../core/conditions.js';
import type { CallReply, CallRequest, GuardedStep } from '../../core/contracts/calls.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { canonicalJson, type Json } from '../../core/json.js';
import type { ToolStep } from '../../core/plan.js';
import { type Bindings, mentionsItem, resolveReferences, stepsReferencedBy } from '../../core/references.js';
import { digest } from '../../platform/digest.js';
import type { LedgerEntry } from '../../platform/store/ledger.js';
import { acceptanceFailure } from '../../runtime/acceptance-failure.js';
import { loadLargeSteps } from '../../runtime/large-steps.js';
import { loadTaskContext, type TaskContext } from '../../runtime/task-context.js';
import { judgeResult } from '../reflection/judge-result.js';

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
    const calls = all.filter((call) => call.path === path && this.reads.some(({ id }) => id === call.stepId));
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
      for (const [index, before] of (step.forEach === undefined ? [earlier] : (earlier as Json[])).entries()) {
        const item = step.forEach === undefined ? undefined : index;
        const made = calls.findLast((call) => call.stepId === step.id && call.item === item);
        if (before === null && !made) {
          outputs.push(null);
          continue;
        }
        const reply = await this.read(task, {
          ...{ task: request.task, scope: request.scope, item, position, isRecheck: true },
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
      results.set(step.id, step.forEach === undefined ? (outputs[0] ?? null) : outputs);
    }
    return results;
  }

  private async whyBroken(fresh: Map<string, Json>): Promise<string | undefined> {
    const { task, request } = this;
    for (const step of this.reads) {
      const [before, now = null] = [await task.result(request.scope, step.id), fresh.get(step.id)];
      const [earlier, later] = step.forEach === undefined ? [[before], [now]] : ([before, now] as Json[][]);
      for (const [index, result] of later?.entries() ?? []) {
        if (canonicalJson(result) === canonicalJson(earlier?.[index])) continue;
        const problem = await this.whyRefused(step, step.forEach === undefined ? undefined : index, result);
        if (problem) return problem;
      }
    }
    const old = await task.stepBindings(request);
    try {
      return this.whyNotDue(old, { ...old, steps: new Map([...old.steps, ...fresh]) });
    } catch (error) {
      if (hasCode(error, 'bad_reference') || hasCode(error, 'bad_condition')) return error.message;
      throw error;
    }
  }

  private async whyRefused(outline: ToolStep, item: number | undefined, result: Json): Promise<string | undefined> {
    const { task, request } = this;
    const place = await loadLargeSteps(task, { task: request.task, step: outline, item, scope: request.scope });
    const broken = await acceptanceFailure(task, place, result);
    if (broken) return `The result of step "${outline.id}" ${broken}`;
    if (outline.assumes === undefined && !criterionOf(outline)) return undefined;
    const position = `recheck:${digest(outline.id, item, result)}`;
    const judged = await judgeResult(task, { ...place, position, value: await task.save(result) });
    return judged.verdict === 'accepted' ? undefined : judged.message;
  }

  /** A list may have another order by now, so the call is due if any of its items would lead to it. */
  private whyNotDue(old: Bindings, fresh: Bindings): string | undefined {
    const { step, item } = this.request;
    const assumed = [step.assumes ?? []]
      .flat()
      .filter((text) => isCondition(text) && !stepsReferencedBy(text).includes(step.id));
    const conditions = [step.when ?? true, ...assumed];
    const firstBroken = (bindings: Bindings) => conditions.find((condition) => !evaluateCondition(condition, bindings));
    const args = ('args' in step && step.args) || ('instruction' in step ? step.instruction : {});
    const isListed = item !== undefined && (mentionsItem(conditions) || String(step.forEach).includes('expr:'));
    if (!isListed) {
      const broken = firstBroken(fresh);
      return broken === undefined ? undefined : `${broken} is no longer true.`;
    }
    const wanted = canonicalJson(resolveReferences(args as Json, old));
    const isDue = [resolveReferences(step.forEach as Json, fresh) ?? []].flat().some((candidate) => {
      const leadsHere = canonicalJson(resolveReferences(args as Json, { ...old, item: candidate })) === wanted;
      return leadsHere && firstBroken({ ...fresh, item: candidate }) === undefined;
    });
    return isDue ? undefined : `Item ${item} is no longer among those that the step is for.`;
  }

  /** Steps with the same guards share what is known of them. */
  private keyOf(mark: string): string {
    const { step, item } = this.request;
    const own = mentionsItem(step.when) || String(step.forEach).includes('expr:') ? [step.id, item] : undefined;
    return `guard:${digest(this.task.record.path, this.reads, step.when, step.assumes, own)}:${mark}`;
  }

  private has(mark: string): Promise<boolean> {
    return this.task.store.events.hasMark(this.task.record.root, this.keyOf(mark));
  }

  private mark(mark: string): Promise<void> {
    return this.task.store.events.mark(this.task.record, this.keyOf(mark));
  }
}
