import { binary, type Expression, member, named, not, pathsIn } from '../../../core/expressions/expression.js';
import type { JsonObject } from '../../../core/json.js';
import type { Goal, Step } from '../../../core/plan.js';
import { dependenciesOf } from '../../../core/references.js';
import type { PlanContext } from '../../../define/plans/check-plan.js';
import { schemaOfShape } from './output-shape.js';
import { optionsOf, type StepCall } from './step-calls.js';
import { CodeFault } from './syntax.js';
import { resultOf, toJson, toReference } from './values.js';

export interface CodeSetting extends Pick<PlanContext, 'tools' | 'agents' | 'inputs'> {
  /** The goals so far, or the one that stands for the whole request. */
  goals: Goal[];
  /** In a revision: the steps whose IDs are in use, and those of them that have a result. */
  taken?: string[];
  finished?: string[];
}

const maxSteps = 500;
const maxResultsShown = 20;

/** Collects steps in the order of the code, each under the conditions and the loop in which its call stands. */
export class PlanBuilder {
  readonly steps: Step[] = [];
  readonly goals: Goal[];
  /** The tests of the enclosing `if`s. */
  readonly guards: Expression[] = [];
  /** The `return`s, `break`s and `continue`s in force. One without `when` is certain. */
  exits: { kind: 'return' | 'break' | 'continue'; when?: Expression }[] = [];
  /** The list of the enclosing loop, where it is known only at run time. */
  forEach?: Expression;
  private goal?: string;
  private readonly ids: Set<string>;
  /** The latest step that may change something or takes time, and the steps since. */
  private barrier: string[] = [];
  private sinceBarrier: string[] = [];

  constructor(private readonly setting: CodeSetting) {
    this.ids = new Set(setting.taken);
    this.goals = [...setting.goals];
    this.goal = this.goals[0]?.id;
  }

  /** What must hold for the code to get here. */
  condition(): Expression | undefined {
    const tests = [...this.exits.flatMap(({ when }) => (when ? [not(when)] : [])), ...this.guards];
    return tests.length > 0 ? tests.reduce((all, test) => binary(all, '&&', test)) : undefined;
  }

  guarded<T>(test: Expression, work: () => T): T {
    this.guards.push(test);
    try {
      return work();
    } finally {
      this.guards.pop();
    }
  }

  /** The steps from here on serve this goal. The first one of a new plan takes the place of the whole request. */
  beginGoal(text: string): void {
    const isFirst = !this.setting.taken && this.goals[0] === this.setting.goals[0];
    const known = this.goals.find((goal) => goal.text === text);
    const fresh = freshId('goal', new Set(this.goals.map(({ id }) => id)));
    const goal = known ?? { id: isFirst ? (this.goal ?? fresh) : fresh, text };
    if (isFirst) this.goals[0] = { ...goal };
    else if (!known) this.goals.push(goal);
    this.goal = goal.id;
  }

  /** Returns what stands for the call's result. */
  add(name: string, { fields, options }: StepCall): Expression {
    if (this.steps.length >= maxSteps) throw new CodeFault(`A plan has at most ${maxSteps} calls. Loop over a list`);
    const id = freshId(name.replace(/[^\p{L}\p{M}\p{N}_]/gu, '_').slice(0, 56), this.ids);
    const when = this.condition();
    const { after, ...stated } = Object.fromEntries(optionsOf(options));
    const written: JsonObject = { id, goal: this.goal ?? null, ...fields };
    for (const [key, value] of Object.entries(stated)) {
      written[key] = key === 'output' ? schemaOfShape(toJson(value)) : toJson(value);
    }
    if (this.forEach) written.forEach = toJson(this.forEach);
    if (when) written.when = toReference(when);

    const step = written as unknown as Step;
    const referenced = dependenciesOf(step);
    const awaited = (after ? pathsIn(after) : []).flatMap(([root, other]) =>
      root === 'steps' && other ? [other] : [],
    );
    const requires = [...new Set([...awaited, ...this.order(step, referenced)])].filter(
      (other) => !referenced.includes(other),
    );
    this.ids.add(id);
    this.steps.push(requires.length > 0 ? { ...step, requires } : step);
    return this.forEach ? member(resultOf(id), named('index')) : resultOf(id);
  }

  /** Code reads from top to bottom, so nothing passes a write or a wait in either direction. The rest runs at once. */
  private order(step: Step, referenced: string[]): string[] {
    const before = this.sinceBarrier.length > 0 ? this.sinceBarrier : this.barrier;
    // A model that is given no value is meant to see the results so far.
    const isBlind = 'instruction' in step && !('agent' in step) && referenced.length === 0;
    const shown = isBlind
      ? [...(this.setting.finished ?? []), ...this.steps.map(({ id }) => id)].slice(-maxResultsShown)
      : [];
    if (!this.isBarrier(step)) {
      this.sinceBarrier.push(step.id);
      return [...shown, ...this.barrier];
    }
    this.barrier = [step.id];
    this.sinceBarrier = [];
    return [...shown, ...before];
  }

  private isBarrier(step: Step): boolean {
    const { tools } = this.setting;
    const writes = (name: string): boolean => tools.get(name)?.effect !== 'read';
    if ('tool' in step) return writes(step.tool);
    if ('agent' in step) return false;
    return 'wait' in step || [step.tools ?? [...tools.keys()]].flat().some(writes);
  }
}

function freshId(name: string, taken: Set<string>): string {
  let count = 2;
  while (taken.has(`${name}_${count}`)) count += 1;
  return taken.has(name) ? `${name}_${count}` : name;
}
