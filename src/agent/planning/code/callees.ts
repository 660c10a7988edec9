// What a call in the planner's code stands for, and what a piece of code may call and change.
import type { AnyNode, CallExpression } from 'acorn';
import { call, type Expression, list, literal, member, named, spread } from '../../../core/expressions/expression.js';
import { callProblem, functions } from '../../../platform/expressions/functions.js';
import type { Compiler } from './compiler.js';
import type { Variable } from './flow.js';
import { CodeFault, changesIn, methodCalledBy, rootName, someNode } from './syntax.js';
import { absent, folded, isList, text } from './values.js';
import { functionOf } from './variables.js';

type Helper = (compiler: Compiler, args: Expression[]) => Expression;

/** Calls that make no step, and are no function of an expression. */
const helpers = new Map<string, Helper>(
  Object.entries<Helper>({
    $more: (compiler) => compiler.end('more'),
    $giveUp: (compiler, [reason = literal('')]) => compiler.end('giveUp', reason),
    $goal: (compiler, [goal]) => {
      if (goal?.kind !== 'literal') throw new CodeFault('$goal takes a plain text');
      compiler.beginGoal(String(goal.value));
      return absent;
    },
    $verify: (compiler) => {
      compiler.verify = true;
      return absent;
    },
    'Promise.all': (compiler, [value = absent]) => (isList(value) ? value : compiler.evaluated(list([spread(value)]))),
    'Date.now': (compiler) => call('Date.parse', now(compiler)),
    String: (_, [value = literal('')]) => (value.kind === 'literal' ? text([value]) : call('String', value)),
    'console.log': () => absent,
    print: () => absent,
  }),
);

/** A call must have the same arguments whenever it is tried, so the time is that of the plan. */
export function now({ mayBeLater, setting }: Compiler): Expression {
  if (mayBeLater) throw new CodeFault('The time is not known after a wait. Put return $more() after the wait');
  return setting.now ? literal(setting.now) : member(named('task'), 'startedAt');
}

/** The name of the tool, built-in or function that is called. Undefined for a method of a value. */
export function calleeOf(compiler: Compiler, { callee }: CallExpression): string | undefined {
  const { tools } = compiler.setting;
  const written = compiler.textOf(callee);
  if (tools.has(written) || /^(Math|Number|Object|Array|JSON|Date|Promise|console)\.\w+$/.test(written)) return written;
  const [, dotted, quoted] =
    (!compiler.flow.scope.find(rootName(callee) ?? '') &&
      /^(?:tools|functions)(?:\.([\w$.]+)|\[['"]([^'"]+)['"]\])$/.exec(written)) ||
    [];
  const name = callee.type === 'Identifier' ? callee.name : (dotted ?? quoted);
  if (name === undefined || tools.has(name)) return name;
  return [...tools.keys()].find((tool) => tool.replace(/\W/g, '_') === name) ?? name;
}

export function isMethodCall(compiler: Compiler, node: CallExpression): boolean {
  return methodCalledBy(node) !== undefined && calleeOf(compiler, node) === undefined;
}

/** Weak models leave out the "$". */
export function helperOf(callee: string): Helper | undefined {
  const name = callee.replace(/^\$(?=days|add)|^Number\.(?=parse)/, '');
  const isFunction =
    (functions.has(name) && !name.startsWith('$')) ||
    /^(Math|Number|Object|Array|JSON|Date|Promise|console)\./.test(name);
  const asFunction: Helper = (compiler, args) => compiler.evaluated(folded(checked(call(name, ...args))));
  return helpers.get(callee) ?? helpers.get(`$${callee}`) ?? (isFunction ? asFunction : undefined);
}

export function checked(expression: Expression): Expression {
  const problem = callProblem(expression);
  if (problem) throw new CodeFault(problem);
  return expression;
}

/** The node, and the functions that it may call. */
function reachOf(compiler: Compiler, start: AnyNode): AnyNode[] {
  const reached = new Set([start]);
  for (const whole of reached)
    someNode(whole, (node) => {
      compiler.spend(0.2);
      const definition = node.type === 'Identifier' && functionOf(compiler, node);
      if (definition) reached.add(definition.node);
      return false;
    });
  return [...reached];
}

/** The tools and built-ins for which the node makes steps, once for each place. */
export function stepCallsIn(compiler: Compiler, start: AnyNode): string[] {
  const callees: string[] = [];
  for (const whole of reachOf(compiler, start))
    someNode(whole, (node) => {
      const callee = node.type === 'CallExpression' && !functionOf(compiler, node.callee) && calleeOf(compiler, node);
      if (callee && (compiler.setting.tools.has(callee) || !helperOf(callee))) callees.push(callee);
      return false;
    });
  return callees;
}

/** The variables from here that the node may give another value, or change in place. */
export function variablesChangedBy(compiler: Compiler, start: AnyNode, how?: 'assigned'): Variable[] {
  const names = reachOf(compiler, start)
    .map(changesIn)
    .flatMap(({ assigned, mutated }) => [...assigned, ...(how ? [] : mutated)]);
  return [...new Set(names)]
    .flatMap((name) => compiler.flow.scope.find(name) ?? [])
    .filter(({ definition }) => !definition);
}
