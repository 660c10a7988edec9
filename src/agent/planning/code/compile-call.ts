// Compiles a call in the planner's code: of a tool, a built-in such as $think, or a method of a list or text.
import type { AnyNode, ArrowFunctionExpression, CallExpression, FunctionExpression, MemberExpression } from 'acorn';
import {
  call,
  type Expression,
  formatExpression,
  literal,
  named,
  rootNames,
} from '../../../core/expressions/expression.js';
import { methodProblem } from '../../../core/expressions/methods.js';
import { compileObject } from './compile-expression.js';
import type { Compiler } from './compiler.js';
import { builtInSteps, toolCall } from './step-calls.js';
import { CodeFault, someNode } from './syntax.js';
import { list, object, text } from './values.js';

type FunctionNode = ArrowFunctionExpression | FunctionExpression;
type Helper = (compiler: Compiler, args: Expression[]) => Expression;

const nothing = literal(null);
const asWords: Helper = (_, [value = nothing]) => text([value]);

/** Calls that make no step. */
const helpers: Record<string, Helper> = {
  $more: (compiler) => compiler.end({ kind: 'more' }),
  $giveUp: (compiler, [reason = literal('')]) => compiler.end({ kind: 'giveUp', value: reason }),
  $goal: (compiler, [goal]) => {
    if (goal?.kind !== 'literal') throw new CodeFault('$goal takes a plain text');
    compiler.plan.beginGoal(String(goal.value));
    return nothing;
  },
  $verify: (compiler) => {
    compiler.verify = true;
    return nothing;
  },
  'Object.values': (_, [value = nothing]) => call(value, 'values'),
  'Object.keys': (_, [value = nothing]) => call(value, 'keys'),
  'Promise.all': (_, [value = nothing]) => value,
  'JSON.stringify': asWords,
  String: asWords,
  'console.log': () => nothing,
  print: () => nothing,
};

export function compileCall(compiler: Compiler, node: CallExpression, name?: string, spelt?: string): Expression {
  const callee = spelt ?? calleeOf(compiler, node);
  if (callee === undefined) return compileMethod(compiler, node, name);
  const { tools, agents } = compiler.setting;
  const values = (): Expression[] => node.arguments.map((argument) => compiler.value(argument));
  if (!tools.has(callee)) {
    // Weak models leave out the "$".
    const bare = callee.replace(/^\$/, '');
    const helper = own(helpers, callee) ?? own(helpers, `$${bare}`);
    if (helper)
      return helper(
        compiler,
        callee === 'Promise.all' ? node.arguments.map((all) => compiler.value(all, name)) : values(),
      );
    const isAgent = agents.includes(callee);
    const builtIn = own(builtInSteps, isAgent ? 'agent' : bare);
    if (builtIn) return compiler.plan.add(name ?? bare, builtIn(isAgent ? [literal(callee), ...values()] : values()));
  }
  return compiler.plan.add(name ?? callee, toolCall(callee, tools.get(callee), argumentsOf(compiler, node)));
}

function own<T>(table: Record<string, T>, key: string): T | undefined {
  return Object.hasOwn(table, key) ? table[key] : undefined;
}

/** The name of the tool or built-in that is called. Undefined for a method of a value. */
function calleeOf({ source, setting: { tools } }: Compiler, { callee }: CallExpression): string | undefined {
  const written = source.slice(callee.start, callee.end);
  if (tools.has(written) || own(helpers, written)) return written;
  const [, dotted, quoted] = /^(?:tools|functions)(?:\.([\w$.]+)|\[['"]([^'"]+)['"]\])$/.exec(written) ?? [];
  const name = callee.type === 'Identifier' ? callee.name : (dotted ?? quoted);
  if (name === undefined || tools.has(name)) return name;
  return [...tools.keys()].find((tool) => tool.replace(/\W/g, '_') === name) ?? name;
}

function argumentsOf(compiler: Compiler, { arguments: given }: CallExpression): Expression[] {
  // As in Python: find(id = 7).
  const keywords = given.flatMap((node): [string, AnyNode][] =>
    node.type === 'AssignmentExpression' && node.left.type === 'Identifier' ? [[node.left.name, node.right]] : [],
  );
  if (keywords.length > 0 && keywords.length === given.length) {
    return [object(keywords.map(([key, value]) => [key, compiler.value(value)]))];
  }
  return given.map((node, at) =>
    node.type === 'ObjectExpression'
      ? compileObject(compiler, node, at === 0 && given.length <= 2)
      : compiler.value(node),
  );
}

function compileMethod(compiler: Compiler, node: CallExpression, name?: string): Expression {
  const { object: holder, property, computed } = node.callee as MemberExpression;
  if (node.callee.type !== 'MemberExpression' || computed || property.type !== 'Identifier') {
    throw new CodeFault('Only tools, built-ins and methods can be called');
  }
  const method = property.name;
  const subject = compiler.value(holder);
  const [first] = node.arguments;
  const callback =
    first?.type === 'ArrowFunctionExpression' || first?.type === 'FunctionExpression' ? first : undefined;
  const variable = holder.type === 'Identifier' && compiler.names.has(holder.name) ? holder.name : undefined;

  if (method === 'push' && variable && first) {
    const added = list(node.arguments.map((argument) => compiler.value(argument, variable)));
    compiler.append(variable, added);
    return nothing;
  }
  if ((method === 'sort' || method === 'toSorted') && callback) {
    const sorted = compileSort(compiler, subject, callback);
    if (method === 'sort' && variable) compiler.assign(variable, sorted);
    return sorted;
  }
  const isLoop = method === 'forEach' || (/^(map|flatMap)$/.test(method) && makesSteps(compiler, callback));
  if (callback && isLoop) {
    const results = compiler.loop(subject, callback.params, () => compiler.functionBody(callback.body, name));
    return method === 'flatMap' ? call(results, 'flat') : results;
  }
  let args: Expression[];
  if (callback) args = [compileFunction(compiler, callback.params[0], callback.body)];
  else if (first?.type === 'Identifier' && first.name === 'Boolean')
    args = [{ kind: 'function', parameter: 'x', parts: [named('x')] }];
  else args = node.arguments.map((argument) => compiler.value(argument));
  const problem = methodProblem(method, args);
  if (problem) throw new CodeFault(problem);
  return call(subject, method, ...args);
}

function makesSteps(compiler: Compiler, node: AnyNode | undefined): boolean {
  return someNode(node, (inner) => {
    const callee = inner.type === 'CallExpression' ? calleeOf(compiler, inner) : undefined;
    return callee !== undefined && !own(helpers, callee);
  });
}

function compileFunction(
  compiler: Compiler,
  pattern: AnyNode | undefined,
  body: AnyNode,
  fixedName?: string,
): Expression {
  if (makesSteps(compiler, body))
    throw new CodeFault('A call cannot stand in this function. Use map first, then filter its results');
  let parameter = fixedName ?? (pattern?.type === 'Identifier' ? pattern.name.replaceAll('$', '_') : 'x');
  while ([...rootNames, 'not', 'and', 'or', ...compiler.parameters].includes(parameter)) parameter += '_';
  compiler.parameters.push(parameter);
  try {
    return compiler.scoped(() => {
      if (pattern) compiler.bind(pattern, named(parameter), true);
      return { kind: 'function', parameter, parts: [compiler.functionBody(body)] };
    });
  } finally {
    compiler.parameters.pop();
  }
}

/** Reads `(a, b) => a.price - b.price`, either way round. */
function compileSort(compiler: Compiler, subject: Expression, { params: [a, b], body }: FunctionNode): Expression {
  const uses = (side: AnyNode, parameter?: AnyNode): boolean =>
    parameter?.type === 'Identifier' &&
    someNode(side, (node) => node.type === 'Identifier' && node.name === parameter.name);
  if (body.type === 'BinaryExpression' && body.operator === '-') {
    const isRising = uses(body.left, a);
    const left = compileFunction(compiler, isRising ? a : b, body.left, 'x');
    const right = compileFunction(compiler, isRising ? b : a, body.right, 'x');
    const sorted = call(subject, 'sortBy', left);
    if (formatExpression(left) === formatExpression(right)) return isRising ? sorted : call(sorted, 'reverse');
  }
  throw new CodeFault('Sort with sortBy(x => x.price), and reverse() for the greatest first');
}
