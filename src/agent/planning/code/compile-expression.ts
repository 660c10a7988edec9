// Compiles the expressions of the planner's code. A name stands for the expression that was assigned to it.
import type { AnyNode, ObjectExpression } from 'acorn';
import { exactNumber } from '../../../core/compare.js';
import { binary, call, type Expression, literal, member, named, not } from '../../../core/expressions/expression.js';
import { quote, suggest } from '../../../core/suggest.js';
import type { Compiler } from './compiler.js';
import { spreadKey } from './step-calls.js';
import { CodeFault } from './syntax.js';
import { entriesOf, list, object, piecesOf, resultOf, text } from './values.js';

const constants = new Map(Object.entries({ undefined: null, None: null, True: true, False: false }));
const comparisons = new Set(['==', '!=', '===', '!==', '<', '<=', '>', '>=']);
const noArithmetic = 'There is no arithmetic. Use a tool or $think, or see the results first with return $more()';

/** `name` is the variable that gets the value, after which a step is named. */
export function compileExpression(compiler: Compiler, node: AnyNode, name?: string): Expression {
  const inner = (part: AnyNode): Expression => compiler.value(part);
  switch (node.type) {
    case 'Literal':
      if (typeof node.value === 'number' || node.bigint) return literal(numberOf(node.raw ?? ''));
      if (node.regex) throw new CodeFault('There are no regular expressions. Use includes or $think');
      return literal(node.value as string | boolean | null);
    case 'TemplateLiteral':
      return text(
        node.quasis.flatMap((quasi, at) => {
          const after = node.expressions[at];
          return [literal(quasi.value.cooked ?? quasi.value.raw), ...(after ? [inner(after)] : [])];
        }),
      );
    case 'Identifier':
      return lookUpName(compiler, node.name);
    case 'AwaitExpression':
      return compiler.value(node.argument, name);
    case 'ChainExpression':
      return compiler.value(node.expression, name);
    case 'MemberExpression':
      return fieldOf(inner(node.object), keyOf(compiler, node.property, node.computed));
    case 'ArrayExpression':
      return compileList(compiler, node.elements);
    case 'ObjectExpression':
      return compileObject(compiler, node, false);
    case 'UnaryExpression':
      if (node.operator === '!') return not(inner(node.argument));
      if (node.operator === '-' && node.argument.type === 'Literal') return literal(-numberOf(node.argument.raw ?? ''));
      throw new CodeFault(noArithmetic);
    case 'LogicalExpression': {
      const left = inner(node.left);
      const needed = { '&&': left, '||': not(left), '??': binary(left, '==', literal(null)) }[node.operator];
      return binary(
        left,
        node.operator,
        compiler.plan.guarded(needed, () => inner(node.right)),
      );
    }
    case 'ConditionalExpression': {
      const test = inner(node.test);
      const yes = compiler.plan.guarded(test, () => inner(node.consequent));
      return { kind: 'choice', parts: [test, yes, compiler.plan.guarded(not(test), () => inner(node.alternate))] };
    }
    case 'BinaryExpression':
      return compileOperation(inner(node.left), node.operator, inner(node.right));
    default:
      throw new CodeFault('A plan cannot hold this. Use calls, fields, if, for…of and list methods');
  }
}

function numberOf(written: string): number {
  const value = exactNumber(written.replaceAll('_', ''));
  if (value === undefined) throw new CodeFault(`A number would not keep the digits of ${written}. Put them in quotes`);
  return value;
}

function lookUpName({ names, setting }: Compiler, name: string): Expression {
  const bound = names.get(name);
  if (bound) return bound;
  if (setting.taken?.includes(name)) return resultOf(name);
  if (['inputs', 'steps', 'task'].includes(name)) return named(name);
  if (Object.hasOwn(setting.inputs ?? {}, name)) return member(named('inputs'), name);
  if (constants.has(name)) return literal(constants.get(name) ?? null);
  const hint = suggest(name, [...names.keys(), ...(setting.finished ?? []).slice(-100)]);
  throw new CodeFault(`${quote(name)} has no value here. Assign it first, or put a text in quotes.${hint}`);
}

export function keyOf(compiler: Compiler, key: AnyNode, isComputed: boolean): Expression {
  return key.type === 'Identifier' && !isComputed ? literal(key.name) : compiler.value(key);
}

/** A part of a list or object that is written out is that part itself, so that it waits for no other. */
export function fieldOf(holder: Expression, key: Expression): Expression {
  if (key.kind !== 'literal') return member(holder, key);
  if (holder.kind === 'list' && key.value === 'length') return literal(holder.parts.length);
  const part =
    holder.kind === 'list' ? holder.parts[Number(key.value)] : new Map(entriesOf(holder)).get(String(key.value));
  return part ?? member(holder, key);
}

function compileOperation(left: Expression, operator: string, right: Expression): Expression {
  if (comparisons.has(operator)) return binary(left, operator.slice(0, 2), right);
  if (operator === '+' && (piecesOf(left) || piecesOf(right))) return text([left, right]);
  if (left.kind === 'literal' && right.kind === 'literal' && (operator === '+' || operator === '-')) {
    const [a, b] = [left.value as number, right.value as number];
    const result = operator === '+' ? a + b : a - b;
    if ([a, b, result].every(Number.isSafeInteger)) return literal(result);
  }
  throw new CodeFault(/^in/.test(operator) ? 'Test a field with != null, or use includes' : noArithmetic);
}

function compileList(compiler: Compiler, elements: (AnyNode | null)[]): Expression {
  return elements.reduce<Expression>((soFar, element) => {
    if (element?.type === 'SpreadElement') return joinLists(soFar, compiler.value(element.argument));
    return joinLists(soFar, list([element ? compiler.value(element) : literal(null)]));
  }, list([]));
}

export function joinLists(first: Expression, second: Expression): Expression {
  if (first.kind !== 'list') return call(first, 'concat', second);
  if (second.kind === 'list') return list([...first.parts, ...second.parts]);
  return first.parts.length === 0 ? second : call(first, 'concat', second);
}

/** Only a tool's arguments may spread a result, because the tool says which fields are wanted. */
export function compileObject(compiler: Compiler, node: ObjectExpression, maySpread: boolean): Expression {
  const entries: [string, Expression][] = [];
  for (const property of node.properties) {
    if (property.type === 'SpreadElement') {
      const spread = compiler.value(property.argument);
      const known = entriesOf(spread);
      if (!known && (!maySpread || entries.some(([key]) => key === spreadKey)))
        throw new CodeFault('Name each field, without "..."');
      entries.push(...(known ?? [[spreadKey, spread] as [string, Expression]]));
      continue;
    }
    const key = keyOf(compiler, property.key, property.computed);
    if (key.kind !== 'literal') throw new CodeFault("A field's name cannot come from a result");
    const isLeftOut = property.value.type === 'Identifier' && property.value.name === 'undefined';
    if (!isLeftOut) entries.push([String(key.value), compiler.value(property.value)]);
  }
  return object(entries);
}
