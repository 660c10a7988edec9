// What is known while the planner's code is compiled into steps.
import type { AnyNode } from 'acorn';
import {
  call,
  type Expression,
  member,
  named,
  resultOf,
  rootNames,
  spread,
  stepOf,
} from '../../../core/expressions/expression.js';
import { asSentence, clip } from '../../../core/json.js';
import type { Goal } from '../../../core/plans/plan.js';
import type { PlanContext } from '../../../define/plans/check-plan.js';
import { compileExpression } from './compile-expression.js';
import { compileStatement } from './compile-statement.js';
import type { Draft } from './drafts.js';
import { Flow, type Variable } from './flow.js';
import { afterChecks, Risks } from './risks.js';
import { CodeFault, type Program } from './syntax.js';
import { absent, all, contains, isJsonList, itemsOf, lostCounter, measure } from './values.js';
import { declareAll } from './variables.js';

export interface CodeSetting extends Pick<PlanContext, 'tools' | 'agents' | 'inputs'> {
  /** The goals so far, or the one that stands for the whole request. */
  goals: Goal[];
  /** In a revision: the steps whose IDs are in use, those of them that have a result, and those whose result is packed. */
  taken?: string[];
  finished?: string[];
  packed?: string[];
  /** The steps that have the last values of earlier parts' variables. */
  variables?: Map<string, string>;
  /** The time, where the task has been open for so long that its start doesn't tell it. */
  now?: string;
}

/** Names stand for whole expressions, and loops are unrolled, so a few lines could otherwise grow without bound. */
const limits = { work: 400_000, steps: 500, size: 30_000, depth: 80 };
/** A variable that has grown past these gets a step of its own. */
const large = { size: 400, depth: 30 };
const reservedNames = [
  ...rootNames,
  ...'exit value not and or in new typeof true false null undefined Infinity Math Number Object Array JSON Date'.split(
    ' ',
  ),
];

export class Compiler {
  readonly flow = new Flow(({ name }) => this.ambient(name));
  readonly problems = new Set<string>();
  readonly goals: Goal[];
  /** Those of the code itself, or of the round or function that is being compiled. */
  drafts: Draft[] = [];
  risks = new Risks();
  /** A `function` is worked out within an expression, where no step can be made. */
  place: 'code' | 'round' | 'function' = 'code';
  /** The functions whose bodies are being compiled. */
  readonly calling: AnyNode[] = [];
  verify = false;
  /** Some step may take days, so the task's start no longer tells the time. */
  mayBeLater = false;
  private goal?: string;
  private readonly ids: Set<string>;
  private readonly parameters: string[] = [];
  private readonly ambients = new Map<string, Expression | undefined>();
  private readonly storedNames = new Set<string>();
  private work = 0;
  private stepCount = 0;

  constructor(
    readonly program: Program,
    readonly setting: CodeSetting,
  ) {
    this.ids = new Set(setting.taken);
    this.goals = [...setting.goals];
    this.goal = this.goals[0]?.id;
  }

  textOf({ start, end }: AnyNode): string {
    return this.program.source.slice(start, end);
  }

  /** `name` is the variable that gets the value, after which a step is named. */
  value(node: AnyNode, name?: string): Expression {
    this.spend(1 + this.flow.values.size / 4);
    return this.withinLimits(compileExpression(this, node, name));
  }

  /** JavaScript works this out here, and may throw. */
  evaluated(expression: Expression): Expression {
    this.risks.add(expression, () => this.conditions());
    return expression;
  }

  /** The items of a list, or the arguments of a call. */
  elements(nodes: (AnyNode | null)[], name?: string): Expression[] {
    return nodes.flatMap((node) => {
      if (!node) throw new CodeFault('A list cannot have a gap');
      if (node.type !== 'SpreadElement') return [this.value(node, name)];
      const value = this.value(node.argument);
      return itemsOf(value) ?? [spread(value)];
    });
  }

  block(nodes: AnyNode[]): void {
    declareAll(this, nodes);
    this.statements(nodes);
  }

  /** The code ends here. With `more`, the planner is to see what it has worked out, and to go on with that. */
  end(kind: 'answer' | 'more' | 'giveUp', value = absent): Expression {
    const { flow } = this;
    if (this.place === 'function') throw new CodeFault('This function cannot end the code. Use for…of');
    for (const [variable, known] of kind === 'more' && this.place === 'code' && flow.isReachable ? flow.values : []) {
      const isKnown =
        known === this.ambient(variable.name) ||
        (stepOf(known) === variable.name && !this.storedNames.has(variable.name));
      const hasValue = known !== absent && !contains(known, (part) => part === lostCounter);
      if (!isKnown && hasValue && flow.scope.find(variable.name) === variable) this.store(variable);
    }
    flow.exit(kind, value);
    return absent;
  }

  statements(nodes: AnyNode[]): void {
    for (const node of nodes) {
      if (this.work > limits.work || !this.flow.isReachable) return;
      try {
        this.spend(1 + this.flow.values.size);
        compileStatement(this, node);
        this.storeLargeValues();
      } catch (error) {
        if (!(error instanceof CodeFault)) throw error;
        this.report(node, error.message);
      }
    }
  }

  report(node: AnyNode, fault: string): void {
    const [line = ''] = this.textOf(node).split('\n');
    this.problems.add(`In \`${clip(line, 120)}\`: ${asSentence(fault)}`);
  }

  /** What a name stands for that the code has not assigned: an earlier result, or an input. */
  ambient(name: string): Expression | undefined {
    if (!this.ambients.has(name)) this.ambients.set(name, this.findAmbient(name));
    return this.ambients.get(name);
  }

  /** Adds a step, which runs only where the code gets here. Returns what stands for its result. */
  addStep(name: string, step: Omit<Draft, 'id'>): Expression {
    const conditions = this.conditions();
    const { after: _, acceptance: _rules, assumes: _assumes, ...worked } = step.fields;
    this.prepareFor(step, Object.values(worked));
    const when = all(conditions);
    const id = this.newId(name);
    this.push({
      ...step,
      id,
      fixed: { goal: this.goal ?? null, ...step.fixed },
      fields: { ...step.fields, ...(when && { when }) },
    });
    return resultOf(id);
  }

  /** Nothing is changed unless all that JavaScript would have worked out before it has a value. */
  prepareFor({ company }: Pick<Draft, 'company'>, worked: Expression[]): void {
    if (this.place === 'function')
      throw new CodeFault('A call cannot stand in this function. Use map first, then filter its results');
    const conditions = this.conditions();
    this.spend(
      this.risks.count * (1 + conditions.length / 4) +
        [...worked, ...conditions].reduce((sum, part) => sum + measure(part).size, 0),
    );
    this.risks.settle(worked, conditions);
    const checks = company !== 'reads' && this.risks.take(worked, conditions);
    if (checks)
      this.push({
        id: this.newId('check'),
        company: 'reads',
        fixed: { goal: this.goal ?? null },
        fields: { value: afterChecks(checks) },
      });
  }

  push(draft: Draft): void {
    for (const field of Object.values(draft.fields)) this.spend(measure(this.withinLimits(field)).size);
    this.drafts.push({ ...draft, fixed: { goal: this.goal ?? null, ...draft.fixed } });
  }

  newId(name: string): string {
    if (++this.stepCount > limits.steps) {
      this.work = Number.POSITIVE_INFINITY;
      throw new CodeFault(`A plan has at most ${limits.steps} calls. Loop over a list`);
    }
    const id = freshName(name.replace(/[^\p{L}\p{M}\p{N}_]/gu, '_').slice(0, 56), (taken) => this.ids.has(taken));
    this.ids.add(id);
    return id;
  }

  /** Gives a variable a step of its own, so that its value is kept. */
  store(variable: Variable): void {
    const value = this.flow.valueOf(variable);
    this.risks.settle([value], this.conditions());
    const isPlain = isJsonList(value);
    this.storedNames.add(variable.name);
    const stored = this.addStep(variable.name, {
      company: 'reads',
      fixed: { name: variable.name },
      fields: { value: isPlain ? value : call('$pack', value) },
    });
    this.flow.values.set(variable, isPlain ? stored : call('$unpack', stored));
  }

  /** Compiles a round or a function, with parameters whose names no enclosing one has. */
  apart<Names extends string[]>(
    place: Compiler['place'],
    names: [...Names],
    work: (...parameters: Parameter[]) => Expression,
  ): Apart {
    const outer = { drafts: this.drafts, risks: this.risks, place: this.place };
    const { length } = this.parameters;
    const parameters = names.map((name): Parameter => {
      const isTaken = (other: string): boolean => reservedNames.includes(other) || this.parameters.includes(other);
      const fresh = freshName(name.replace(/[^\p{L}\p{N}_]/gu, '_').replace(/^\p{N}/u, '_'), isTaken);
      this.parameters.push(fresh);
      return named(fresh) as Parameter;
    });
    Object.assign(this, { drafts: [], risks: new Risks(), place: outer.place === 'function' ? outer.place : place });
    try {
      return { ...this.flow.apart(() => work(...parameters)), parameters, drafts: this.drafts, risks: this.risks };
    } finally {
      Object.assign(this, outer);
      this.parameters.length = length;
    }
  }

  /** The steps from here on serve this goal. The first one of a new plan takes the place of the whole request. */
  beginGoal(text: string): void {
    const isFirst = !this.setting.taken && this.goals[0] === this.setting.goals[0];
    const known = this.goals.find((goal) => goal.text === text);
    const fresh = freshName('goal', (id) => this.goals.some((goal) => goal.id === id));
    const goal = known ?? { id: isFirst ? (this.goal ?? fresh) : fresh, text };
    if (isFirst) this.goals[0] = { ...goal };
    else if (!known) this.goals.push(goal);
    this.goal = goal.id;
  }

  spend(work: number): void {
    this.work += work;
    if (this.work > limits.work) throw tooInvolved();
  }

  withinLimits(value: Expression): Expression {
    const { size, depth } = measure(value);
    if (size > limits.size || depth > limits.depth) throw tooInvolved();
    return value;
  }

  private conditions(): Expression[] {
    const conditions = this.flow.conditions();
    this.spend(conditions.length / 4);
    return conditions;
  }

  private storeLargeValues(): void {
    const mayStore = this.flow.isReachable && (this.place === 'code' || this.drafts.length > 0);
    for (const [variable, value] of this.flow.values) {
      const { size, depth } = measure(this.withinLimits(value));
      const isWrittenOut = value.kind === 'list' || value.kind === 'object' || value.kind === 'literal';
      if (mayStore && !isWrittenOut && (size > large.size || depth > large.depth)) this.store(variable);
    }
  }

  private findAmbient(name: string): Expression | undefined {
    const { taken, packed, variables, inputs = {} } = this.setting;
    const id = variables?.get(name) ?? name;
    if (taken?.includes(id)) return packed?.includes(id) ? call('$unpack', resultOf(id)) : resultOf(id);
    if (['inputs', 'steps', 'task'].includes(name)) return named(name);
    return Object.hasOwn(inputs, name) ? member(named('inputs'), name) : undefined;
  }
}

export type Parameter = Expression & { kind: 'name' };
export type Apart = ReturnType<Flow['apart']> & { parameters: Parameter[]; drafts: Draft[]; risks: Risks };

function tooInvolved(): CodeFault {
  return new CodeFault('The code is too involved. Plan in parts, with $more()');
}

function freshName(name: string, isTaken: (name: string) => boolean): string {
  let count = 2;
  while (isTaken(`${name}_${count}`)) count += 1;
  return isTaken(name) ? `${name}_${count}` : name;
}
