// Compiles the statements of the planner's code into steps. Nothing is run: an `if` becomes `when`, and a loop `forEach`.
import type { AnyNode, ForStatement } from 'acorn';
import { call, type Expression, literal, member, named, not } from '../../../core/expressions/expression.js';
import { asSentence, clip } from '../../../core/json.js';
import { compileCall } from './compile-call.js';
import { compileExpression, fieldOf, joinLists, keyOf } from './compile-expression.js';
import { type CodeSetting, PlanBuilder } from './plan-builder.js';
import { CodeFault } from './syntax.js';
import { list } from './values.js';

/** One way in which the code ends. Without `when`, it always does. */
export type Ending = { when?: Expression } & ({ kind: 'more' } | { kind: 'return' | 'giveUp'; value: Expression });

/** A loop over a list that is written out becomes its steps, so that each round may use the one before. */
const maxUnrolled = 100;
/** Names stand for whole expressions, and loops are unrolled, so a few lines could otherwise grow without bound. */
const maxWork = 300_000;
const maxDepth = 100;
/** Stands for a value whose line has a fault. It fits anywhere, so that one fault is reported once. */
const unknown = member(named('task'), 'startedAt');

export class Compiler {
  readonly plan: PlanBuilder;
  readonly endings: Ending[] = [];
  readonly problems = new Set<string>();
  readonly parameters: string[] = [];
  names = new Map<string, Expression>();
  verify = false;
  /** For each open block, what the names that it declares stood for outside it. */
  private readonly shadowed: Map<string, Expression | undefined>[] = [];
  /** The names from outside the enclosing `forEach`. */
  private outsideLoop = new Set<string>();
  private functions = 0;
  private work = 0;

  constructor(
    readonly source: string,
    readonly setting: CodeSetting,
  ) {
    this.plan = new PlanBuilder(setting);
  }

  value(node: AnyNode, name?: string): Expression {
    if (node.type === 'CallExpression') return this.measured(compileCall(this, node, name));
    if (node.type === 'BinaryExpression' && node.right.type === 'CallExpression') {
      // JavaScript reads a call of the tool get-order as a subtraction.
      const dashed = this.source.slice(node.start, node.right.callee.end);
      if (this.setting.tools.has(dashed)) return this.measured(compileCall(this, node.right, name, dashed));
    }
    return this.measured(compileExpression(this, node, name));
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
    this.functions += 1;
    const exits = this.plan.exits.length;
    this.statements(returned ? body.body.slice(0, -1) : body.body);
    this.functions -= 1;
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
    this.names.set(name, earlier && when ? this.measured({ kind: 'choice', parts: [when, value, earlier] }) : value);
  }

  /** Adds the items of a list to a variable, as `push` does. */
  append(name: string, added: Expression): void {
    const [soFar = list([]), when] = [this.names.get(name), this.plan.condition()];
    const chosen: Expression = when ? { kind: 'choice', parts: [when, added, list([])] } : added;
    const { forEach } = this.plan;
    const all = forEach && this.outsideLoop.has(name) ? call(collect(forEach, chosen), 'flat') : chosen;
    this.names.set(name, this.measured(joinLists(soFar, all)));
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
      const results = items.parts.map((value, at) => round(this.measured(value), literal(at)));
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

  private statement(node: AnyNode): unknown {
    this.work += 1;
    switch (node.type) {
      case 'EmptyStatement':
        return;
      case 'BlockStatement':
        return this.scoped(() => this.statements(node.body));
      case 'ExpressionStatement':
        return this.statement(node.expression);
      case 'SequenceExpression':
        return this.statements(node.expressions);
      case 'VariableDeclaration':
        return node.declarations.map(({ id, init }) => this.define(id, init, true));
      case 'AssignmentExpression':
        if (node.operator !== '=') throw new CodeFault(`There is no "${node.operator}"`);
        return this.define(node.left, node.right, false);
      case 'IfStatement': {
        const test = this.value(node.test);
        const { consequent, alternate } = node;
        this.plan.guarded(test, () => this.statements([consequent]));
        return alternate && this.plan.guarded(not(test), () => this.statements([alternate]));
      }
      case 'ForOfStatement': {
        const item = node.left.type === 'VariableDeclaration' ? node.left.declarations[0]?.id : node.left;
        return this.loop(this.value(node.right), [item], () => this.loopBody(node.body));
      }
      case 'ForStatement':
        return this.countedLoop(node);
      case 'ContinueStatement':
      case 'BreakStatement':
        if (node.label || (node.type === 'BreakStatement' && this.plan.forEach))
          throw new CodeFault('Use find or filter');
        return this.exit(node.type === 'BreakStatement' ? 'break' : 'continue');
      case 'ReturnStatement':
        return this.returns(node.argument);
      case 'ThrowStatement': {
        const reason = node.argument.type === 'NewExpression' ? node.argument.arguments[0] : node.argument;
        return this.end({ kind: 'giveUp', value: reason ? this.value(reason) : literal('') });
      }
      case 'TryStatement':
        throw new CodeFault("There is no try. Give the call the option { onError: 'continue' }, and test for null");
      case 'Identifier':
      case 'Literal':
        throw new CodeFault('This does nothing. Call a tool, or return it');
      default:
        return this.value(node);
    }
  }

  private define(pattern: AnyNode, init: AnyNode | null | undefined, declares: boolean): void {
    const name = pattern.type === 'Identifier' ? pattern.name : undefined;
    try {
      this.bind(pattern, init ? this.value(init, name) : literal(null), declares);
    } catch (error) {
      if (name) this.names.set(name, unknown);
      throw error;
    }
  }

  private returns(argument: AnyNode | null | undefined): void {
    if (this.functions > 0) {
      if (argument) throw new CodeFault('Give a function one return, and use ? : in it');
      return void this.exit('continue');
    }
    const endings = this.endings.length;
    const value = argument ? this.value(argument) : literal(null);
    // $more() and $giveUp() have ended the code themselves, unless they stand in one arm of "? :".
    if (this.endings.length === endings || value.kind !== 'literal') this.end({ kind: 'return', value });
  }

  private exit(kind: 'return' | 'break' | 'continue'): void {
    const { guards, exits } = this.plan;
    const when = guards.length > 0 || exits.some((exit) => exit.kind !== 'return') ? this.plan.condition() : undefined;
    exits.push({ kind, when: when && this.measured(when) });
  }

  private loopBody(body: AnyNode): Expression {
    this.statements([body]);
    return literal(null);
  }

  /** Reads `for (let i = 0; i < N; i++)`, where N is a number or the length of a list. */
  private countedLoop({ init, test, update, body }: ForStatement): unknown {
    const declared = init?.type === 'VariableDeclaration' ? init.declarations[0] : undefined;
    const [counter, first] =
      init?.type === 'AssignmentExpression' ? [init.left, init.right] : [declared?.id, declared?.init];
    const textOf = (node?: AnyNode | null): string =>
      node ? this.source.slice(node.start, node.end).replaceAll(' ', '') : '';
    const name = textOf(counter);
    const countsUp = [`${name}++`, `++${name}`, `${name}+=1`].includes(textOf(update));
    if (
      first &&
      countsUp &&
      test?.type === 'BinaryExpression' &&
      textOf(test.left) === name &&
      /^<=?$/.test(test.operator)
    ) {
      const [from, to] = [this.value(first), this.value(test.right)];
      if (from.kind === 'literal' && to.kind === 'literal' && [from.value, to.value].every(Number.isInteger)) {
        const length = Number(to.value) - Number(from.value) + (test.operator === '<=' ? 1 : 0);
        if (length > maxUnrolled) throw new CodeFault(`A counted loop has at most ${maxUnrolled} rounds`);
        const counts = Array.from({ length }, (_, at) => literal(Number(from.value) + at));
        return this.loop(list(counts), [counter], () => this.loopBody(body));
      }
      if (
        textOf(first) === '0' &&
        test.operator === '<' &&
        to.kind === 'member' &&
        textOf(test.right).endsWith('.length')
      ) {
        return this.loop(to.parts[0], [undefined, counter], () => this.loopBody(body));
      }
    }
    throw new CodeFault('Write for (const x of list), or for (let i = 0; i < 5; i++)');
  }

  private measured(value: Expression, depth = 0): Expression {
    this.work += value.kind === 'literal' && typeof value.value === 'string' ? 1 + value.value.length / 20 : 1;
    if (this.work > maxWork || depth > maxDepth)
      throw new CodeFault('The code is too involved. Plan in parts, with $more()');
    for (const part of value.parts) this.measured(part, depth + 1);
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
