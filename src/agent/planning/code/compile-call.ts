// Compiles a call in the planner's code: of a tool, a built-in such as $think, a function, or a method.
import type { AnyNode, CallExpression, MemberExpression, NewExpression } from 'acorn';
import {
  arrow,
  call,
  type Expression,
  list,
  literal,
  member,
  method,
  spread,
} from '../../../core/expressions/expression.js';
import { dateSetters, methods } from '../../../platform/expressions/methods.js';
import { calleeOf, checked, helperOf, now, stepCallsIn, variablesChangedBy } from './callees.js';
import { compileLoop, countTo } from './compile-loop.js';
import type { Compiler } from './compiler.js';
import type { Variable } from './flow.js';
import { afterChecks } from './risks.js';
import { builtInSteps, toolCall } from './step-calls.js';
import { CodeFault, type FunctionNode, methodCalledBy, mutators, rootName, someNode } from './syntax.js';
import { absent, entriesOf, folded, isList, itemsOf, object } from './values.js';
import { bindParameters, functionOf, Place } from './variables.js';

type Definition = NonNullable<Variable['definition']>;
export function compileCall(compiler: Compiler, node: CallExpression, name?: string, spelt?: string): Expression {
  const definition = spelt === undefined ? functionOf(compiler, node.callee) : undefined;
  const values = (given?: string): Expression[] => compiler.elements(node.arguments, given);
  const plainValues = (): Expression[] =>
    itemsOf(list(values())) ?? refuse('Give each argument by itself, without "..."');
  if (definition) return inline(compiler, definition, plainValues(), name);
  const callee =
    spelt ?? calleeOf(compiler, node) ?? refuse('Only tools, built-ins, functions and methods can be called');
  const { tools, agents } = compiler.setting;
  if (!tools.has(callee)) {
    if (callee === 'Array.from') return compileArrayFrom(compiler, node, name);
    const helper = helperOf(callee);
    if (helper) return helper(compiler, values(callee === 'Promise.all' ? name : undefined));
    const bare = callee.replace(/^\$/, '');
    const isAgent = agents.includes(callee);
    const builtIn = builtInSteps.get(isAgent ? 'agent' : bare);
    if (builtIn) {
      const step = builtIn(isAgent ? [literal(callee), ...plainValues()] : plainValues(), tools);
      compiler.mayBeLater ||= 'wait' in step.fields;
      return compiler.addStep(name ?? bare, step);
    }
  }
  // As in Python: find(id = 7).
  const keywords = node.arguments.flatMap((given): [string, AnyNode][] =>
    given.type === 'AssignmentExpression' && given.operator === '=' && given.left.type === 'Identifier'
      ? [[given.left.name, given.right]]
      : [],
  );
  const isByKeyword = keywords.length > 0 && keywords.length === node.arguments.length;
  const args = isByKeyword ? [object(keywords.map(([key, value]) => [key, compiler.value(value)]))] : plainValues();
  return compiler.addStep(name ?? callee, toolCall(callee, tools.get(callee), args));
}

function refuse(fault: string): never {
  throw new CodeFault(fault);
}

export function compileNew(compiler: Compiler, node: NewExpression): Expression {
  const name = `new ${compiler.textOf(node.callee)}`;
  const args = compiler.elements(node.arguments);
  return compiler.evaluated(
    checked(call(name, ...(name === 'new Date' && args.length === 0 ? [now(compiler)] : args))),
  );
}

function compileArrayFrom(
  compiler: Compiler,
  { arguments: [source, each, ...others] }: CallExpression,
  name?: string,
): Expression {
  const value =
    source && others.length === 0 ? compiler.value(source) : refuse('Array.from takes a list, and perhaps a function');
  const length = new Map(entriesOf(value)).get('length');
  const definition = functionOf(compiler, each);
  if (!definition)
    return each || length
      ? refuse('Write Array.from({length: n}, (_, i) => …)')
      : compiler.evaluated(list([spread(value)]));
  const items = length
    ? countTo(literal(0), folded(call('Math.trunc', length)), 1, false)
    : compiler.evaluated(list([spread(value)]));
  const round = (item: Expression, index: Expression): Expression =>
    inline(compiler, definition, [length ? absent : item, index], name);
  return compileLoop(compiler, { items, body: definition.node, round, name, yields: true });
}

/** Compiles a function's body in place of its call. */
function inline(compiler: Compiler, { node, scope }: Definition, args: Expression[], name?: string): Expression {
  const { flow, calling } = compiler;
  if (calling.includes(node)) throw new CodeFault('A function cannot call itself. Use a loop');
  calling.push(node);
  try {
    return flow.scoped(() => {
      bindParameters(compiler, node, args);
      const { body } = node;
      if (body.type !== 'BlockStatement') return compiler.value(body, name);
      return flow.catching('return', () => {
        compiler.block(body.body);
        return absent;
      });
    }, scope);
  } finally {
    calling.pop();
  }
}

export function compileMethod(
  compiler: Compiler,
  node: CallExpression,
  subject: Expression,
  name?: string,
): Expression {
  const called = methodCalledBy(node) as string;
  const { object: holder, optional } = node.callee as MemberExpression;
  const [first, ...others] = node.arguments;
  const callback = functionOf(compiler, first);
  if (callback && others.length === 0 && ['forEach', 'map', 'flatMap'].includes(called)) {
    const results = compileEach(compiler, callback, subject, called !== 'forEach', name);
    return called === 'flatMap' ? compiler.evaluated(method(results, 'flat')) : results;
  }
  const isChange = mutators.includes(called) && (rootName(holder) !== undefined || !/^(sort|reverse)$/.test(called));
  if (isChange && (optional || someNode(holder, ({ type }) => /^(Call|Assignment|Update)Expression$/.test(type))))
    throw new CodeFault('Change a list or object only through its own variable, as in list.push(x)');
  const place = isChange ? new Place(compiler, holder) : undefined;
  let result: Expression;
  if (called === 'push') result = compilePush(compiler, subject, compiler.elements(node.arguments, rootName(holder)));
  else {
    const limit = methods.get(called)?.callback ?? 0;
    const each = callback
      ? compileFunction(compiler, callback, Math.max(1, callback.node.params.length))
      : first && limit
        ? builtInFunction(compiler, first)
        : undefined;
    result = compiler.evaluated(
      checked(
        method(subject, called, ...(each ? [each, ...compiler.elements(others)] : compiler.elements(node.arguments))),
      ),
    );
  }
  place?.write(result);
  return called === 'push'
    ? member(result, 'length')
    : dateSetters.includes(called)
      ? method(result, 'getTime')
      : result;
}

function compilePush(compiler: Compiler, subject: Expression, added: Expression[]): Expression {
  const items = compiler.evaluated(list(added));
  if (subject.kind === 'list') return list([...subject.parts, ...added]);
  // Of a text, `concat` would make a longer text where `push` throws.
  return method(
    isList(subject) ? subject : compiler.evaluated(method(subject, 'filter', arrow([], literal(true)))),
    'concat',
    items,
  );
}

function compileEach(
  compiler: Compiler,
  callback: Definition,
  subject: Expression,
  yields: boolean,
  name?: string,
): Expression {
  const { node } = callback;
  if (node.async) checkAsync(compiler, node);
  const round = (item: Expression, index: Expression): Expression =>
    inline(compiler, callback, [item, index, subject], name);
  return compileLoop(compiler, { items: subject, body: node, round, name, yields });
}

/** JavaScript would interleave the rounds of an async function, and nobody who writes one means that. */
function checkAsync(compiler: Compiler, node: FunctionNode): void {
  const callees = stepCallsIn(compiler, node);
  const writes = callees.some(
    (callee) => compiler.setting.tools.get(callee)?.effect !== 'read' && !/^\$?(think|agent)$/.test(callee),
  );
  const ownNames = (variable: Variable): boolean =>
    someNode(node, (inner) => inner.type === 'VariableDeclarator' && compiler.textOf(inner.id) === variable.name);
  if ((writes && callees.length > 1) || !variablesChangedBy(compiler, node).every(ownNames))
    throw new CodeFault('The rounds of an async function would overlap. Write for (const x of list)');
}

/** As in `filter(Boolean)`. */
function builtInFunction(compiler: Compiler, node: AnyNode): Expression | undefined {
  const name = compiler.textOf(node);
  if (!/^(Boolean|Number|String|parseFloat|Math\.(abs|round|floor|ceil))$/.test(name)) return undefined;
  const { parameters } = compiler.apart('function', ['x'], () => absent);
  return arrow(
    parameters.map((parameter) => parameter.name),
    call(name, ...parameters),
  );
}

function compileFunction(compiler: Compiler, callback: Definition, count: number): Expression {
  const { params, async } = callback.node;
  if (async) throw new CodeFault('This method does not wait for an async function. Use map first');
  const names = Array.from({ length: count }, (_, at) => (params[at]?.type === 'Identifier' ? params[at].name : 'x'));
  const { value, values, parameters, risks } = compiler.apart('function', names, (...args) =>
    inline(compiler, callback, args),
  );
  const [changed] =
    [...values].find(
      ([variable, known]) =>
        compiler.flow.scope.find(variable.name) === variable && known !== compiler.flow.values.get(variable),
    ) ?? [];
  if (changed) throw new CodeFault(`This function cannot change "${changed.name}". Use for…of`);
  return arrow(
    parameters.map((parameter) => parameter.name),
    afterChecks(risks.take([value]), value),
  );
}
