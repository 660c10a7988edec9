// Declares, reads and changes the code's variables. A list or object is never changed: its variable gets a changed copy.
import type { AnyNode } from 'acorn';
import { binary, type Expression, list, literal, method, spread } from '../../../core/expressions/expression.js';
import { quote, suggest } from '../../../core/suggest.js';
import type { Compiler } from './compiler.js';
import type { Variable } from './flow.js';
import { CodeFault, type FunctionNode, isFunction, namesBoundBy, rootName } from './syntax.js';
import { absent, choice, contains, fieldOf, folded, itemsOf, lostCounter, withField } from './values.js';

const constants = new Map(Object.entries({ undefined, Infinity, None: null, True: true, False: false }));

export function declare({ flow, program }: Compiler, name: string, isConstant = false): Variable {
  const variable = { name, isConstant: isConstant && !program.redeclared.has(name) };
  flow.scope.variables.set(name, variable);
  return variable;
}

/** As in JavaScript, a block's names hide outer ones from its first line on, and its functions can be called from there. */
export function declareAll(compiler: Compiler, statements: AnyNode[]): void {
  for (const node of statements) {
    if (node.type === 'FunctionDeclaration' && node.id) define(compiler, declare(compiler, node.id.name, true), node);
    else if (node.type === 'VariableDeclaration' && node.kind !== 'var')
      for (const name of namesBoundBy(node)) declare(compiler, name, node.kind === 'const');
  }
}

export function define({ flow }: Compiler, variable: Variable, node: FunctionNode): void {
  if (node.generator) throw new CodeFault('There are no generators');
  Object.assign(variable, { definition: { node, scope: flow.scope }, isConstant: true });
}

export function lookUp(compiler: Compiler, name: string): Expression {
  const { flow, setting } = compiler;
  const variable = flow.scope.find(name);
  if (variable?.definition) throw new CodeFault(`${quote(name)} is a function. Call it`);
  const value = (variable && flow.values.get(variable)) ?? compiler.ambient(name);
  if (value && variable?.hasCounted && contains(value, (part) => part === lostCounter))
    throw new CodeFault(`${quote(name)} counted the rounds of a loop that has ended. Count in another variable`);
  if (value) return value;
  if (constants.has(name)) return literal(constants.get(name));
  const known = [...[...flow.values.keys()].map((other) => other.name), ...(setting.finished ?? []).slice(-100)];
  throw new CodeFault(
    `${quote(name)} has no value here. Assign it first, or put a text in quotes.${suggest(name, known)}`,
  );
}

export function keyOf(compiler: Compiler, key: AnyNode, isComputed: boolean): Expression {
  const value = key.type === 'Identifier' && !isComputed ? literal(key.name) : compiler.value(key);
  if (value.kind === 'literal' && value.value === '__proto__') throw new CodeFault('"__proto__" cannot name a field');
  return value;
}

export function readField(compiler: Compiler, holder: Expression, key: Expression): Expression {
  const field = fieldOf(holder, key);
  return field.kind === 'member' && field.parts[0] === holder ? compiler.evaluated(field) : field;
}

/** Gives the names of a pattern their values. A constant takes one only where it `isFirst`. */
export function bind(compiler: Compiler, pattern: AnyNode, value: Expression, isFirst: boolean): void {
  const { flow } = compiler;
  if (pattern.type === 'Identifier') {
    const variable = flow.scope.find(pattern.name);
    if (!variable || variable.definition || (variable.isConstant && !isFirst))
      throw new CodeFault(`${quote(pattern.name)} is a constant. Declare it with let`);
    flow.values.set(variable, value);
  } else if (pattern.type === 'AssignmentPattern') {
    const isAbsent = folded(binary(value, '===', absent));
    const [fallback] = flow.branch(isAbsent, () => compiler.value(pattern.right));
    bind(compiler, pattern.left, choice(isAbsent, fallback, value), isFirst);
  } else if (pattern.type === 'ArrayPattern') {
    const items = itemsOf(value) ? value : compiler.evaluated(list([spread(value)]));
    for (const [at, part] of pattern.elements.entries()) {
      if (part?.type === 'RestElement') bind(compiler, part.argument, method(items, 'slice', literal(at)), isFirst);
      else if (part) bind(compiler, part, fieldOf(items, literal(at)), isFirst);
    }
  } else if (pattern.type === 'ObjectPattern' && pattern.properties.length > 0) {
    for (const part of pattern.properties) {
      if (part.type === 'RestElement') throw new CodeFault('Name each field, without "..."');
      bind(compiler, part.value, readField(compiler, value, keyOf(compiler, part.key, part.computed)), isFirst);
    }
  } else throw new CodeFault('Assign to a plain name');
}

export function bindParameters(compiler: Compiler, { params }: FunctionNode, args: Expression[]): void {
  for (const name of params.flatMap(namesBoundBy)) declare(compiler, name);
  for (const [at, pattern] of params.entries()) bind(compiler, pattern, args[at] ?? absent, true);
}

/** A variable, or a field within one. */
export class Place {
  private readonly name: string;
  private readonly keys: Expression[] = [];
  private readonly before?: Expression;

  constructor(
    private readonly compiler: Compiler,
    node: AnyNode,
  ) {
    const links: (AnyNode & { type: 'MemberExpression' })[] = [];
    for (let link = node; link.type === 'MemberExpression'; link = link.object) links.unshift(link);
    const name = rootName(node);
    if (name === undefined || links.some(({ optional }) => optional))
      throw new CodeFault('Change a list or object only through its own variable, as in list.push(x)');
    this.name = name;
    this.before = lookUp(compiler, name);
    for (const { property, computed } of links) this.keys.push(keyOf(compiler, property, computed));
  }

  read(): Expression {
    return this.keys.reduce((holder, key) => readField(this.compiler, holder, key), this.root());
  }

  write(value: Expression): void {
    const { compiler, keys } = this;
    const changed = (holder: Expression, depth: number): Expression => {
      const key = keys[depth];
      if (!key) return value;
      if (key.kind === 'literal' && key.value === 'length' && holder.kind !== 'object')
        throw new CodeFault('"length" cannot be assigned. Write list = list.slice(0, n), or x = {...x, length: n}');
      const inner = depth + 1 < keys.length ? changed(readField(compiler, holder, key), depth + 1) : value;
      return compiler.evaluated(withField(holder, key, inner));
    };
    compiler.flow.values.set(compiler.flow.scope.find(this.name) as Variable, changed(this.root(), 0));
  }

  private root(): Expression {
    const root = lookUp(this.compiler, this.name);
    if (root !== this.before)
      throw new CodeFault(`This changes ${quote(this.name)} twice. Give each change a statement of its own`);
    return root;
  }
}

export function functionOf({ flow }: Compiler, node: AnyNode | undefined): Variable['definition'] {
  if (isFunction(node)) return { node, scope: flow.scope };
  return node?.type === 'Identifier' ? flow.scope.find(node.name)?.definition : undefined;
}
