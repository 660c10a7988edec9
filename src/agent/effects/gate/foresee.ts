// What the gate is certain to refuse of a plan, so that it can be mended before any of it runs. Whatever depends on a
// result, or on what other tasks do meanwhile, is left to the call.
import { Decimal } from 'decimal.js';
import { YnuoError } from '../../../core/errors.js';
import { canonicalJson, isObject, type Json } from '../../../core/json.js';
import type { Plan, Step, ToolStep } from '../../../core/plans/plan.js';
import { pathsReadBy } from '../../../core/plans/references.js';
import { quote } from '../../../core/suggest.js';
import type { PlanContext, PlanProblem } from '../../../define/plans/plan-context.js';
import { argumentAt, type Demand, requestSources, type Sought } from '../../../define/tools/sources.js';
import type { Tool } from '../../../define/tools/tool.js';
import { tryResolve } from '../../../platform/expressions/resolve.js';
import { dropOptionalNulls } from '../../../platform/schemas/schema.js';
import type { Limit } from '../../../platform/store/effects/reservations.js';
import type { TaskContext } from '../../../runtime/task-context.js';
import { withPrimaries } from '../arguments/call-identity.js';
import { parseArguments } from '../arguments/pinned-arguments.js';
import { callContext } from '../delivery.js';
import { hasRules } from './passage.js';
import { amountsOf, describeCap, keyOf } from './reservations.js';
import { demandsOn, describeDemand, givenValues, whyNotFound } from './sources.js';

const problemsListed = 20;

export function ruleChecker(task: TaskContext): PlanContext['checkRules'] {
  return async (plan, kept) => {
    // Most plans call no tool that has a rule.
    let foresight: Foresight | undefined;
    const problems: PlanProblem[] = [];
    for (const step of plan.steps) {
      const tool = 'tool' in step && task.agent.tools.get(step.tool);
      // A step that may not run, or may fail, is the plan's own way to try.
      const isCertain = [step.when, step.group].every((one) => one === undefined) && step.onError !== 'continue';
      if (!tool || !hasRules(tool) || !isCertain || problems.length === problemsListed) continue;
      foresight ??= new Foresight(task, plan, kept);
      const { code, why } =
        (await foresight.checkSources(step, tool)) ?? (await foresight.checkLimits(step, tool)) ?? {};
      if (why)
        problems.push({
          stepId: step.id,
          code,
          message: `Step ${quote(step.id)} may not call ${tool.name}, because ${why}`,
        });
    }
    return problems;
  };
}

type Refusal = { code: string; why: string } | undefined;

class Foresight {
  /** The tools that the plan may call. Absent where a model chooses them as it goes. */
  private readonly called?: Set<string>;
  private readonly waits: boolean;
  private readonly keys = new Map<string, string>();
  private readonly sums = new Map<string, Decimal>();

  constructor(
    private readonly task: TaskContext,
    { steps }: Plan,
    kept: Step[],
  ) {
    const all = [...kept, ...steps];
    const names = new Set(all.flatMap((step) => ('tool' in step ? step.tool : [])));
    const withFallbacks = [...task.agent.tools.keys()].filter((name) =>
      withPrimaries(task, name).some((one) => names.has(one)),
    );
    // Another sub-agent of the task may still make the call.
    if (!task.record.path && !all.some((step) => 'instruction' in step))
      this.called = new Set([...names, ...withFallbacks]);
    this.waits = steps.some((step) => 'wait' in step);
  }

  async checkSources(step: ToolStep, tool: Tool): Promise<Refusal> {
    const { called, task } = this;
    if (!called || !isObject(step.args)) return undefined;
    const isSettled = ({ paths }: Demand): boolean => paths.every(([name = '']) => !called.has(name));
    const demands = demandsOn(task, tool).filter(isSettled);
    const given = await givenValues(task, demands);
    const values: Sought[] = [];
    for (const demand of demands) {
      const written = argumentAt(step.args as Json, demand.argument) ?? null;
      const value = await this.valueOf(written);
      const isNeverGiven = demand.paths.every(([name = '']) => !requestSources.includes(name) && !given[name]?.length);
      if (value === undefined && isNeverGiven)
        return { code: 'wrong_source', why: `${describeDemand(demand)}, and no step calls that tool.` };
      // The schema may still read a numeral as its number.
      const number = typeof value === 'string' && String(Number(value)) === value ? [Number(value)] : [];
      if (value !== undefined && value !== null) values.push([demand, value, ...number]);
    }
    const why = whyNotFound(given, values);
    return why === undefined ? undefined : { code: 'wrong_source', why };
  }

  async checkLimits(step: ToolStep, tool: Tool): Promise<Refusal> {
    const stated = step.forEach === undefined ? await this.valueOf((step.args ?? {}) as Json) : undefined;
    if (stated === undefined) return undefined;
    const limits = await this.limitsOf(step, tool, dropOptionalNulls(tool.input, stated));
    const key = limits.find(({ cap }) => cap === undefined);
    const [json, earlier] = [canonicalJson(stated), key && this.keys.get(key.scope)];
    if (key && earlier && earlier !== json)
      return {
        code: 'already_done',
        why: `an earlier step has the key ${key.label} too, and that write is made only once.`,
      };
    if (key) this.keys.set(key.scope, json);
    for (const limit of limits.filter(({ cap }) => cap !== undefined)) {
      const { scope, amount = 0, max = 0, per } = limit;
      // A write with a key may only take another's result, and a wait may outlast the period.
      const isSummed = !key && !(per && this.waits);
      const sum = new Decimal(amount).plus((isSummed && this.sums.get(scope)) || 0);
      if (sum.gt(max))
        return { code: 'cap_exceeded', why: `the plan's amount of ${sum} would pass ${describeCap(limit)}.` };
      if (isSummed) this.sums.set(scope, sum);
    }
    return undefined;
  }

  /** None where the arguments or a rule's function fail, which the call itself will say. */
  private async limitsOf({ id }: ToolStep, tool: Tool, stated: Json): Promise<Limit[]> {
    const { task } = this;
    const context = callContext(task, { requestId: `plan:${id}`, stepId: id });
    try {
      const subject = { tool, stated, args: await parseArguments(tool, stated) };
      return [...(await keyOf(task, subject, context)), ...(await amountsOf(task, subject, context))];
    } catch (error) {
      if (error instanceof YnuoError) return [];
      throw error;
    }
  }

  /** Its real value, where that is known before anything has run. */
  private async valueOf(written: Json): Promise<Json | undefined> {
    if (pathsReadBy(written).some(([root]) => root !== 'inputs')) return undefined;
    const resolved = tryResolve(written, await this.task.bindings({ values: {} }, []));
    return 'value' in resolved ? this.task.redactor.restore(resolved.value) : undefined;
  }
}
