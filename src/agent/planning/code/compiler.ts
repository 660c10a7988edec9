// What is known while the planner's code is compiled into steps: its names, scopes, loops and endings.
import type { AnyNode } from 'acorn';
import { call, type Expression, literal, member, named } from '../../../core/expressions/expression.js';
import { asSentence, clip } from '../../../core/json.js';
import { compileCall } from './compile-call.js';
import { compileExpression, fieldOf, joinLists, keyOf } from './compile-expression.js';
import { compileStatement, maxUnrolled } from './compile-statement.js';
import { type CodeSetting, PlanBuilder } from './plan-builder.js';
import { CodeFault } from './syntax.js';
import { list } from './values.js';

/** One way in which the code ends. Without `when`, it always does. */
export type Ending = { when?: Expression } & ({ kind: 'more' } | { kind: 'return' | 'giveUp'; value: Expression });

/** Names stand for whole expressions, and loops are unrolled, so a few lines could otherwise grow without bound. */
const maxWork = 300_000;
const maxDepth = 100;

export class Compiler {
  readonly plan: PlanBuilder;
  readonly endings: Ending[] = [];
  readonly problems = new Set<string>();
  readonly parameters: string[] = [];
  names = new Map<string, Expression>();
  verify = false;
  functionDepth = 0;
  /** For each open block, what the names that it declares stood for outside it. */
  private readonly shadowed: Map<string, Expression | undefined>[] = [];
  /** The names from outside the enclosing `forEach`. */
  private outsideLoop = new Set<string>();
  private work = 0;

  constructor(
    readonly source: string,
    readonly setting: CodeSetting,
  ) {
    this.plan = new PlanBuilder(setting);
  }

  value(node: AnyNode, name?: string): Expression {
    if (node.type === 'CallExpression') return this.withinLimits(compileCall(this, node, name));
    if (node.type === 'BinaryExpression' && node.right.type === 'CallExpression') {
      // JavaScript reads a call of the tool get-order as a subtraction.
      const dashed = this.source.slice(node.start, node.right.callee.end);
      if (this.setting.tools.has(dashed)) return this.withinLimits(compileCall(this, node.right, name, dashed));
    }
    return this.withinLimits(compileExpression(this, node, name));
  }

  statements(nodes: AnyNode[]): void {
    for (const node of nodes) {
      if (this.work > maxWork || this.plan.exits.some(({ when }) => !when)) return;
      try {
        this.statement(node);
      } catch (error) {
        if (!(error instanceof CodeFault)) throw error;
        const [line = ''] = this.source.slice(node.start, node.end).split('\n');
        this.problems.add(`In \`${clip(line, 120)}\`: ${asSentence(error.message)}`);
      }
    }
  }

  end(ending: Ending): Expression {
    if (this.plan.forEach) throw new CodeFault('A loop over a result cannot end early. Use find or filter');
    this.endings.push({ ...ending, when: this.plan.condition() });
    this.exit('return');
    return literal(null);
  }

  scoped<T>(work: () => T): T {
    const outer = new Map<string, Expression | undefined>();
    this.shadowed.push(outer);
    try {
      return work();
    } finally {
      this.shadowed.pop();
      for (const [name, value] of outer) if (value) this.names.set(name, value);
    }
  }

  /** The value of a function's body: an expression, or statements of which the last is a `return`. */
  functionBody(body: AnyNode, name?: string): Expression {
    if (body.type !== 'BlockStatement') return this.value(body, name);
    const last = body.body.at(-1);
    const returned = last?.type === 'ReturnStatement' ? last.argument : undefined;
    this.functionDepth += 1;
    const exits = this.plan.exits.length;
    this.statements(returned ? body.body.slice(0, -1) : body.body);
    this.functionDepth -= 1;
    if (returned && this.plan.exits.length > exits)
      throw new CodeFault('Give a function one return, and use ? : in it');
    return returned ? this.value(returned, name) : literal(null);
  }

  bind(pattern: AnyNode, value: Expression, declares: boolean): void {
    if (pattern.type === 'Identifier') {
      if (!declares) return void this.assign(pattern.name, value);
      const outer = this.shadowed.at(-1);
      if (!outer?.has(pattern.name)) outer?.set(pattern.name, this.names.get(pattern.name));
      this.names.set(pattern.name, value);
    } else if (pattern.type === 'ArrayPattern') {
      for (const [at, part] of pattern.elements.entries())
        if (part) this.bind(part, fieldOf(value, literal(at)), declares);
    } else if (pattern.type === 'ObjectPattern') {
      for (const part of pattern.properties) {
        if (part.type === 'RestElement') throw new CodeFault('Name each field, without "..."');
        this.bind(part.value, fieldOf(value, keyOf(this, part.key, part.computed)), declares);
      }
    } else throw new CodeFault('Assign to a plain name');
  }

  assign(name: string, value: Expression): void {
    if (this.outsideLoop.has(name) && !this.shadowed.some((outer) => outer.has(name))) {
      throw new CodeFault(
        `The rounds of this loop run at once, so they cannot change "${name}". Use map, find or filter`,
      );
    }
    const [earlier, when] = [this.names.get(name), this.plan.condition()];
    this.names.set(
      name,
      earlier && when ? this.withinLimits({ kind: 'choice', parts: [when, value, earlier] }) : value,
    );
  }

  /** Adds the items of a list to a variable, as `push` does. */
  append(name: string, added: Expression): void {
    const [soFar = list([]), when] = [this.names.get(name), this.plan.condition()];
    const chosen: Expression = when ? { kind: 'choice', parts: [when, added, list([])] } : added;
    const { forEach } = this.plan;
    const all = forEach && this.outsideLoop.has(name) ? call(collect(forEach, chosen), 'flat') : chosen;
    this.names.set(name, this.withinLimits(joinLists(soFar, all)));
  }

  /** Compiles a loop's body, and gives the list of its values. */
  loop(items: Expression, [item, index]: (AnyNode | undefined)[], body: () => Expression): Expression {
    const { plan } = this;
    const round = (value: Expression, place: Expression): Expression =>
      this.scoped(() => {
        const exits = plan.exits.length;
        if (item) this.bind(item, value, true);
        if (index) this.bind(index, place, true);
        const result = body();
        plan.exits = plan.exits.filter(({ kind }, at) => at < exits || kind !== 'continue');
        return result;
      });
    if (items.kind === 'list' && items.parts.length <= maxUnrolled) {
      const exits = plan.exits.length;
      const results = items.parts.map((value, at) => round(this.withinLimits(value), literal(at)));
      plan.exits = plan.exits.filter(({ kind }, at) => at < exits || kind !== 'break');
      return list(results);
    }
    if (plan.forEach) throw new CodeFault('Loops over results cannot be nested. Make one list with flatMap');
    plan.forEach = items;
    this.outsideLoop = new Set(this.names.keys());
    try {
      return collect(items, round(named('item'), named('index')));
    } finally {
      this.names = new Map([...this.names].filter(([name]) => this.outsideLoop.has(name)));
      this.outsideLoop = new Set();
      plan.forEach = undefined;
    }
  }

  statement(node: AnyNode): void {
    this.work += 1;
    compileStatement(this, node);
  }

  exit(kind: 'return' | 'break' | 'continue'): void {
    const { guards, exits } = this.plan;
    const when = guards.length > 0 || exits.some((exit) => exit.kind !== 'return') ? this.plan.condition() : undefined;
    exits.push({ kind, when: when && this.withinLimits(when) });
  }

  private withinLimits(value: Expression, depth = 0): Expression {
    this.work += value.kind === 'literal' && typeof value.value === 'string' ? 1 + value.value.length / 20 : 1;
    if (this.work > maxWork || depth > maxDepth)
      throw new CodeFault('The code is too involved. Plan in parts, with $more()');
    for (const part of value.parts) this.withinLimits(part, depth + 1);
    return value;
  }
}

/** The list of what `value` is in each round of a `forEach` over `items`. */
function collect(items: Expression, value: Expression): Expression {
  const isIndex = (part: Expression): boolean => part.kind === 'name' && part.name === 'index';
  if (value.kind === 'member' && isIndex(value.parts[1]) && value.parts[0].kind === 'member') {
    const [root] = value.parts[0].parts;
    if (root.kind === 'name' && root.name === 'steps') return value.parts[0];
  }
  const place = named('$i');
  const inRound = (part: Expression): Expression => {
    if (part.kind !== 'name') return { ...part, parts: part.parts.map(inRound) } as Expression;
    return isIndex(part) ? place : part.name === 'item' ? member(items, place) : part;
  };
  return call(call(items, 'keys'), 'map', { kind: 'function', parameter: '$i', parts: [inRound(value)] });
}
