// Compiles loops. One over a list that is written out may become the steps of each round. Any other round is compiled
// once, with parameters for its item and for the variables that it changes.
import type { AnyNode, ForOfStatement, ForStatement, Statement } from 'acorn';
import { call, type Expression, list, literal, pathOf, spread } from '../../../core/expressions/expression.js';
import { stepCallsIn, variablesChangedBy } from './callees.js';
import type { Compiler } from './compiler.js';
import { Rounds } from './rounds.js';
import { CodeFault, changesIn, isFunction, mutatedBy, namesBoundBy, someNode } from './syntax.js';
import { absent, isList, itemsOf, listParameters, lostCounter } from './values.js';
import { bind, declareAll } from './variables.js';

export interface Loop {
  items: Expression;
  body: AnyNode;
  round(item: Expression, index: Expression): Expression;
  /** The variable that gets the list of the rounds' values, if the loop `yields` one. */
  name?: string;
  yields?: boolean;
  itemName?: string;
}

const maxUnrolled = 100;
/** Each round of these adds to the conditions and values of all later ones. */
const maxUnrolledWithBranches = 8;

const isBranch = (node: AnyNode): boolean =>
  /^(If|For|ForOf)Statement$|^ConditionalExpression$/.test(node.type) || mutatedBy(node) !== undefined;

export function compileLoop(compiler: Compiler, loop: Loop): Expression {
  const { flow, setting } = compiler;
  const { items, body, yields } = loop;
  const written = itemsOf(items);
  const callees = written ? stepCallsIn(compiler, body) : [];
  const changed = variablesChangedBy(compiler, body);
  // Arguments that are written out are checked before anything runs, and each read of a chain can start early.
  const isOneRead =
    yields && changed.length === 0 && callees.every((callee) => setting.tools.get(callee)?.effect === 'read');
  const round = (item: Expression, index: Expression): Expression =>
    flow.catching('continue', () => flow.scoped(() => loop.round(item, index)));
  if (
    written &&
    written.length <= (someNode(body, isBranch) ? maxUnrolledWithBranches : maxUnrolled) &&
    callees.length > 0 &&
    !isOneRead
  ) {
    const results: Expression[] = [];
    flow.catching('break', () => {
      for (const [at, item] of written.entries()) if (flow.isReachable) results.push(round(item, literal(at)));
      return absent;
    });
    return yields ? list(results) : absent;
  }

  const assigned = variablesChangedBy(compiler, body, 'assigned');
  const [first] = isFunction(body) ? body.params : [];
  const itemName = loop.itemName ?? (first?.type === 'Identifier' ? first.name : 'x');
  const compiled = compiler.apart(
    'round',
    [itemName, 'i', 'state', ...changed.map(({ name }) => name)],
    (item, index, _, ...carried) => {
      for (const [at, variable] of changed.entries()) {
        const parameter = carried[at] as Expression;
        if (isList(flow.valueOf(variable)) && !assigned.includes(variable)) listParameters.add(parameter);
        flow.values.set(variable, parameter);
      }
      return round(item as Expression, index as Expression);
    },
  );
  for (const [variable, known] of flow.values)
    if (!changed.includes(variable) && compiled.values.get(variable) !== known)
      throw new CodeFault(`This loop cannot change "${variable.name}". Give it another name`);
  return new Rounds(compiler, loop, changed, compiled).finish();
}

export function compileForOf(compiler: Compiler, { left, right, body }: ForOfStatement): void {
  const source = compiler.value(right);
  // A round's own variable may hold a Set, which a path into a result never does.
  const items =
    isList(source) || (pathOf(source) && source.kind !== 'name') ? source : compiler.evaluated(list([spread(source)]));
  const isDeclared = left.type === 'VariableDeclaration';
  const pattern = isDeclared ? (left.declarations[0]?.id as AnyNode) : left;
  const round = (item: Expression): Expression => {
    declareAll(compiler, [left]);
    bind(compiler, pattern, item, isDeclared);
    compiler.statements([body]);
    return absent;
  };
  const head = { type: 'ForOfStatement', left, body } as AnyNode;
  compileLoop(compiler, { items, body: head, round, itemName: namesBoundBy(pattern)[0] });
}

export function countTo(from: Expression, to: Expression, step: number, isInclusive: boolean): Expression {
  const [first, last] = [from, to].map((end) =>
    end.kind === 'literal' && Number.isSafeInteger(end.value) ? Number(end.value) : Number.NaN,
  ) as [number, number];
  const length = Math.ceil((last + (isInclusive ? Math.sign(step) : 0) - first) / step);
  if (length <= maxUnrolled) return list(Array.from({ length }, (_, at) => literal(first + at * step)));
  return call('$range', from, to, literal(step), literal(Number(isInclusive)));
}

/** Reads `for (let i = A; i < B; i++)`, also with another step, where the rounds change neither `i` nor `B`. */
export function compileCountedLoop(compiler: Compiler, loop: ForStatement): void {
  const { flow } = compiler;
  const { init, test, update, body } = withBreaks(loop);
  const declared =
    init?.type === 'VariableDeclaration' && init.declarations.length === 1 ? init.declarations[0] : undefined;
  const [counter, start] =
    init?.type === 'AssignmentExpression' && init.operator === '='
      ? [init.left, init.right]
      : [declared?.id, declared?.init];
  const name = counter?.type === 'Identifier' ? counter.name : '';
  const step = update ? stepOf(compiler.textOf(update).replaceAll(' ', ''), name) : 0;
  const isCounted =
    test?.type === 'BinaryExpression' &&
    compiler.textOf(test.left) === name &&
    (step > 0 ? /^<=?$/ : /^>=?$/).test(test.operator);
  const isConstant = init?.type === 'VariableDeclaration' && init.kind === 'const';
  if (!init || !counter || !start || !step || !isCounted || isConstant)
    throw new CodeFault('Write for (const x of list), or for (let i = 0; i < n; i++)');

  const changed = [name, ...variablesChangedBy(compiler, body).map((variable) => variable.name)];
  const isMoving = (node: AnyNode): boolean =>
    (node.type === 'Identifier' &&
      (changed.includes(node.name) || flow.scope.find(node.name)?.definition !== undefined)) ||
    /^(Assignment|Update)Expression$/.test(node.type);
  if (
    changed.lastIndexOf(name) > 0 ||
    changesIn(body).assigned.has(name) ||
    someNode(test.right, isMoving) ||
    stepCallsIn(compiler, test.right).length > 0
  )
    throw new CodeFault(
      'A counted loop needs an end that its rounds cannot change. Give the end a name first, and use break',
    );
  const items = countTo(compiler.value(start), compiler.value(test.right), step, test.operator.endsWith('='));
  const own = {
    type: 'VariableDeclaration',
    kind: 'let',
    declarations: [{ type: 'VariableDeclarator', id: counter }],
  } as AnyNode;
  const round = (count: Expression): Expression => {
    declareAll(compiler, [own]);
    bind(compiler, counter, count, true);
    compiler.statements([body]);
    return absent;
  };
  compileLoop(compiler, { items, body, round, itemName: name });
  const outer = init.type === 'VariableDeclaration' && init.kind === 'let' ? undefined : flow.scope.find(name);
  if (outer) flow.values.set(Object.assign(outer, { hasCounted: true }), lostCounter);
}

/** In `i < n && more`, the rest is a reason to leave before a round. */
function withBreaks(loop: ForStatement): ForStatement {
  const { test, body } = loop;
  if (test?.type !== 'LogicalExpression' || test.operator !== '&&') return loop;
  const { start, end } = test.right;
  const guarded = {
    type: 'IfStatement',
    test: test.right,
    consequent: body,
    alternate: { type: 'BreakStatement', start, end },
    start,
    end,
  };
  return withBreaks({ ...loop, test: test.left, body: guarded as Statement });
}

function stepOf(update: string, name: string): number {
  const change = update.replace(name, '');
  if (!update.startsWith(name) && !/^(\+\+|--)$/.test(change)) return 0;
  if (change === '++' || change === '--') return change === '++' ? 1 : -1;
  return /^[-+]=\d{1,9}$/.test(change) ? Number(change.replace('=', '')) : 0;
}
