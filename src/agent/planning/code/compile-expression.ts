// Compiles the expressions of the planner's code. Whatever is not listed here is refused.
import type { AnyNode, AssignmentExpression, BinaryExpression, ObjectExpression, UpdateExpression } from 'acorn';
import {
  binary,
  comparisons,
  type Expression,
  entry,
  list,
  literal,
  spread,
  unary,
} from '../../../core/expressions/expression.js';
import { exactNumber } from '../../../core/numerals.js';
import { isMethodCall } from './callees.js';
import { compileCall, compileMethod, compileNew } from './compile-call.js';
import type { Compiler } from './compiler.js';
import { CodeFault, isFunction } from './syntax.js';
import { absent, choice, entriesOf, folded, isNullish, not, object, piecesOf, text } from './values.js';
import { bind, define, keyOf, lookUp, Place, readField } from './variables.js';

const operators = [...comparisons, '+', '-', '*', '/', '%', 'in'];

export function compileExpression(compiler: Compiler, node: AnyNode, name?: string): Expression {
  const inner = (part: AnyNode): Expression => compiler.value(part);
  switch (node.type) {
    case 'Literal':
      if (node.regex) throw new CodeFault('There are no regular expressions. Use includes, split or $think');
      if (typeof node.value === 'number' || node.bigint) return literal(numberOf(node.raw ?? ''));
      return literal(node.value as string | boolean | null);
    case 'TemplateLiteral':
      return text(
        node.quasis.flatMap((quasi, at) => {
          const after = node.expressions[at];
          return [literal(quasi.value.cooked ?? quasi.value.raw), ...(after ? [inner(after)] : [])];
        }),
      );
    case 'Identifier':
      return lookUp(compiler, node.name);
    case 'AwaitExpression':
      return compiler.value(node.argument, name);
    case 'ChainExpression':
      return compileChain(compiler, node.expression, name);
    case 'MemberExpression':
    case 'CallExpression':
      return compileChain(compiler, node, name);
    case 'NewExpression':
      return compileNew(compiler, node);
    case 'ArrayExpression':
      return compiler.evaluated(list(compiler.elements(node.elements)));
    case 'ObjectExpression':
      return compileObject(compiler, node);
    case 'UnaryExpression':
      if (node.operator === '!') return not(inner(node.argument));
      if (!['-', '+', 'typeof'].includes(node.operator)) throw new CodeFault(`There is no "${node.operator}"`);
      return folded(unary(node.operator, inner(node.argument)));
    case 'LogicalExpression':
      return compileLogic(compiler, inner(node.left), node.operator, () => compiler.value(node.right, name));
    case 'ConditionalExpression': {
      const test = inner(node.test);
      return choice(
        test,
        ...compiler.flow.branch(
          test,
          () => compiler.value(node.consequent, name),
          () => compiler.value(node.alternate, name),
        ),
      );
    }
    case 'BinaryExpression':
      return (
        compileDashedCall(compiler, node, name) ??
        operation(compiler, inner(node.left), node.operator, inner(node.right))
      );
    case 'SequenceExpression':
      return node.expressions.map(inner).at(-1) ?? absent;
    case 'AssignmentExpression':
    case 'UpdateExpression':
      return compileAssignment(compiler, node);
    default:
      throw new CodeFault(
        isFunction(node)
          ? 'A function can only be given a name, or be passed to a method of a list'
          : 'A plan cannot hold this. Use calls, fields, if, for…of and list methods',
      );
  }
}

function numberOf(written: string): number {
  const value = exactNumber(written.replaceAll('_', '').replace(/\.$/, ''));
  if (value === undefined) throw new CodeFault(`A number would not keep the digits of ${written}. Put them in quotes`);
  return value;
}

/** JavaScript reads a call of the tool get-order as a subtraction. */
function compileDashedCall(
  compiler: Compiler,
  { start, right }: BinaryExpression,
  name?: string,
): Expression | undefined {
  if (right.type !== 'CallExpression') return undefined;
  const dashed = compiler.program.source.slice(start, right.callee.end);
  return compiler.setting.tools.has(dashed) ? compileCall(compiler, right, name, dashed) : undefined;
}

function operation(compiler: Compiler, left: Expression, operator: string, right: Expression): Expression {
  if (!operators.includes(operator))
    throw new CodeFault(`There is no "${operator}". The operators of a sum are + - * / and %`);
  if (operator === '+' && (piecesOf(left) || piecesOf(right))) return text([left, right]);
  return compiler.evaluated(folded(binary(left, operator, right)));
}

function compileLogic({ flow }: Compiler, left: Expression, operator: string, right: () => Expression): Expression {
  const test = operator === '&&' ? left : operator === '||' ? not(left) : isNullish(left);
  const [value] = flow.branch(test, right);
  return test.kind === 'literal' ? choice(test, value, left) : binary(left, operator, value);
}

type Link = AnyNode & { type: 'MemberExpression' | 'CallExpression' };

/** Fields and methods one after the other, of which a `?.` may skip all the rest. */
function compileChain(compiler: Compiler, last: AnyNode, name?: string): Expression {
  const links: Link[] = [];
  const accessOf = (link: Link) =>
    (link.type === 'CallExpression' ? link.callee : link) as AnyNode & { type: 'MemberExpression' };
  let first = last;
  while (first.type === 'MemberExpression' || (first.type === 'CallExpression' && isMethodCall(compiler, first))) {
    links.unshift(first);
    first = accessOf(first).object;
  }
  const follow = (holder: Expression, at: number, isPresent = false): Expression => {
    const [link, next] = [links[at], links[at + 1]];
    if (!link) return holder;
    const { optional, property, computed } = accessOf(link);
    if (optional && !isPresent) {
      const isLone =
        link.type === 'MemberExpression' &&
        (!computed || property.type === 'Literal') &&
        (!next || accessOf(next).optional);
      if (isLone)
        return follow({ kind: 'member', optional, parts: [holder, keyOf(compiler, property, computed)] }, at + 1);
      return choice(
        isNullish(holder),
        ...compiler.flow.branch(
          isNullish(holder),
          () => absent,
          () => follow(holder, at, true),
        ),
      );
    }
    if (link.type === 'MemberExpression')
      return follow(readField(compiler, holder, keyOf(compiler, property, computed)), at + 1);
    return follow(compiler.withinLimits(compileMethod(compiler, link, holder, next ? undefined : name)), at + 1);
  };
  return follow(
    first.type === 'CallExpression'
      ? compileCall(compiler, first, links.length > 0 ? undefined : name)
      : compiler.value(first),
    0,
  );
}

function compileObject(compiler: Compiler, node: ObjectExpression): Expression {
  const parts = node.properties.flatMap((property) => {
    if (property.type === 'Property')
      return [entry(keyOf(compiler, property.key, property.computed), compiler.value(property.value))];
    const value = compiler.value(property.argument);
    return value.kind === 'object' ? value.parts : [spread(value)];
  });
  const entries = entriesOf({ kind: 'object', parts });
  return entries ? object(entries) : { kind: 'object', parts };
}

function compileAssignment(compiler: Compiler, node: AssignmentExpression | UpdateExpression): Expression {
  const isUpdate = node.type === 'UpdateExpression';
  const target = isUpdate ? node.argument : node.left;
  const name = target.type === 'Identifier' ? target.name : undefined;
  const variable = name === undefined ? undefined : compiler.flow.scope.find(name);
  if (
    !isUpdate &&
    variable &&
    isFunction(node.right) &&
    !variable.definition &&
    compiler.place === 'code' &&
    !compiler.flow.values.has(variable)
  ) {
    define(compiler, variable, node.right);
    return absent;
  }
  const place = target.type === 'MemberExpression' ? new Place(compiler, target) : undefined;
  const write = (value: Expression): Expression => {
    if (place) place.write(value);
    else bind(compiler, target, value, false);
    return value;
  };
  if (!isUpdate && node.operator === '=') return write(compiler.value(node.right, name));
  const before = place ? place.read() : compiler.value(target);
  if (isUpdate) {
    const number = folded(unary('+', before));
    const after = write(operation(compiler, number, node.operator.charAt(0), literal(1)));
    return node.prefix ? after : number;
  }
  const operator = node.operator.slice(0, -1);
  if (['&&', '||', '??'].includes(operator))
    return compileLogic(compiler, before, operator, () => write(compiler.value(node.right, name)));
  return write(operation(compiler, before, operator, compiler.value(node.right)));
}
