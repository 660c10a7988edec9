// Starts a plan's reads while the plan is still being written. Each goes through the ledger under the request ID that
// its step will have, so the step finds the result there.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { resultKey, type Scope, type Value } from '../../core/contracts/common.js';
import type { Step, ToolStep } from '../../core/plans/plan.js';
import { dependenciesOf } from '../../core/plans/references.js';
import { fromEarlierContent, fromModel } from '../../core/plans/taint.js';
import { checkPlan, type PlanContext } from '../../define/plans/check-plan.js';
import type { Tool } from '../../define/tools/tool.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { callTool } from '../effects/call-tool.js';
import { openStep } from '../steps/open-step.js';
import { joinItems } from '../steps/rounds.js';
import { compilePlan } from './code/compile-plan.js';
import type { CodeSetting } from './code/compiler.js';
import { maskCode } from './code/syntax.js';

interface EarlySetting {
  context: PlanContext;
  code: CodeSetting;
  /** The results of earlier parts of the plan. */
  scope?: Scope;
  enabled: boolean;
}

/** The code is compiled again for each line, which must stay cheap. */
const maxLines = 100;

/** The one switch. Where it is off, nothing starts before the workflow has the whole plan. */
export function mayReadEarly({ record, approvesPlans, rehearsal }: TaskContext): boolean {
  // With one call at a time, the order of the calls is the scheduler's to decide.
  return record.limits.maxParallelTools > 1 && !approvesPlans && !rehearsal?.playback;
}

function mayStartEarly(tool: Tool | undefined): boolean {
  return tool?.effect === 'read' && !tool.approval && !tool.resource && !tool.caps;
}

export class EarlyReads {
  readonly isPossible: boolean;
  private lines: string[] = [];
  private compiled = 0;
  private compiling = Promise.resolve();
  /** For each step that was looked at, whether it has its result. */
  private steps = new Map<string, Promise<boolean>>();
  private values: Scope['values'] = {};
  private isStopped = false;
  private running = 0;
  private readonly queue: (() => void)[] = [];

  constructor(
    private readonly task: TaskContext,
    private readonly setting: EarlySetting,
  ) {
    this.isPossible = setting.enabled && [...setting.context.tools.values()].some(mayStartEarly);
  }

  addLine(line: string): void {
    if (!this.isPossible || this.lines.length >= maxLines) return;
    this.lines.push(line);
    // Whatever goes wrong here goes wrong again, and is reported, when the whole reply is read.
    this.compiling = this.compiling.then(() => this.startNewSteps()).catch(() => undefined);
  }

  /** Starts no more calls, and waits for those that run: a step would take one that is left running for a lost attempt. */
  async stop(): Promise<void> {
    this.isStopped = true;
    await this.compiling;
    await Promise.all(this.steps.values());
  }

  async restart(): Promise<void> {
    await this.stop();
    [this.lines, this.compiled, this.steps, this.values, this.isStopped] = [[], 0, new Map(), {}, false];
  }

  /** Call this however planning ends, with the steps that were accepted. */
  async close(accepted: Step[] = []): Promise<void> {
    await this.stop();
    if (!this.isPossible) return;
    const { context, code } = this.setting;
    const usable = new Set(code.taken);
    for (const step of accepted) {
      const isRead = 'tool' in step && mayStartEarly(context.tools.get(step.tool));
      if (isRead && dependenciesOf(step).every((id) => usable.has(id))) usable.add(step.id);
    }
    await discardEarlyReads(this.task, usable);
  }

  private async startNewSteps(): Promise<void> {
    // A reply that arrives all at once gains nothing.
    await nextTurn();
    if (this.isStopped || this.compiled === this.lines.length) return;
    this.compiled = this.lines.length;
    const code = await maskCode(this.task.redactor, this.lines.join('\n'));
    const { plan, problems } = compilePlan([code], this.setting.code);
    // A line with a fault is left out, and it may be the write or the test that a later read must wait for.
    if (problems.length > 0) return;
    for (const [at, step] of plan.steps.entries()) {
      if (this.steps.has(step.id)) continue;
      this.steps.set(
        step.id,
        this.run(step, plan.steps.slice(0, at)).catch(() => false),
      );
    }
  }

  private async run(written: Step, before: Step[]): Promise<boolean> {
    const { context, code } = this.setting;
    if (!('tool' in written) || !mayStartEarly(context.tools.get(written.tool)) || written.assumes) return false;
    const checked = await checkPlan({ steps: [written] }, { ...context, kept: [...(context.kept ?? []), ...before] });
    const needed = dependenciesOf(written).map((id) => this.steps.get(id) ?? code.finished?.includes(id));
    if (!checked.ok || !(await Promise.all(needed)).every(Boolean)) return false;

    const step = checked.plan.steps[0] as ToolStep;
    const opened = await openStep(this.task, { task: this.task.record.key, step, scope: this.scope() });
    if (opened.skip) return true;
    const { items, skipped = [] } = opened;
    const all = items === undefined ? [undefined] : [...Array(items).keys()].filter((item) => !skipped.includes(item));
    const made = await Promise.all(all.map((item) => this.call(step, item)));
    if (!made.every(Boolean)) return false;
    if (items !== undefined)
      this.values[resultKey(step.id)] = await joinItems(this.task, { stepId: step.id, items, scope: this.scope() });
    return true;
  }

  /** A call that fails is left to its step, which finds the failure in the ledger and goes on from there. */
  private async call(step: ToolStep, item: number | undefined): Promise<Value | undefined> {
    const { task } = this;
    if (this.running < task.record.limits.maxParallelTools) this.running += 1;
    else await new Promise<void>((resolve) => this.queue.push(resolve));
    try {
      // SQLite and a tool that only computes never wait, so a chain of reads would starve the reply and all heartbeats.
      await nextTurn();
      if (this.isStopped) return undefined;
      const place = { task: task.record.key, step, item, scope: this.scope(), position: '' };
      // Only the workflow knows what the task has read, so a call that follows any result counts as after untrusted content.
      const whole = this.setting.scope === undefined ? [fromModel] : [fromModel, fromEarlierContent];
      const steps = dependenciesOf(step).map((id) => ({ id, taint: [fromEarlierContent], isGate: false }));
      const reply = await callTool(task, {
        ...place,
        tool: step.tool,
        decision: 'plan',
        final: true,
        byModel: true,
        taint: { whole, steps },
      });
      if (reply.kind !== 'ok') return undefined;
      this.values[resultKey(step.id, item)] = reply.value;
      return reply.value;
    } catch {
      return undefined;
    } finally {
      const next = this.queue.shift();
      if (next) next();
      else this.running -= 1;
    }
  }

  private scope(): Scope {
    const { scope } = this.setting;
    return { ...scope, values: { ...scope?.values, ...this.values } };
  }
}

/**
 * Voids the reads of steps other than these. A later step could have the same ID and arguments, and so the same request
 * ID, and come after a write. A read from another run of the workflow is made afresh, so the entry loses its run.
 */
export async function discardEarlyReads({ store, record }: TaskContext, usable: Set<string>): Promise<void> {
  for (const entry of await store.ledger.list(record.root, record.path, ['read'])) {
    const { requestId, tool, effect, stepId, attempts, path, state, runId } = entry;
    if (path !== record.path || usable.has(stepId) || (state !== 'done' && state !== 'failed')) continue;
    if (!runId) continue;
    const message = `${tool} was called while the plan was being written, and its result is not used.`;
    const data = { requestId, tool, effect, attempt: attempts, outcome: 'not used' };
    await store.ledger.save(record, { ...entry, runId: '' }, { type: 'tool_outcome', stepId, message, data });
  }
}
