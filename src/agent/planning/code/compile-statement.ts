// Nothing is run: an `if` becomes `when`, and a loop `forEach`.
import type { AnyNode, ForStatement } from 'acorn';
import { type Expression, literal, member, named, not } from '../../../core/expressions/expression.js';
import type { Compiler } from './compiler.js';
import { CodeFault } from './syntax.js';
import { list } from './values.js';

/** A loop over a list that is written out becomes its steps, so that each round may use the one before. */
export const maxUnrolled = 100;
/** Stands for a value whose line has a fault. It fits anywhere, so that one fault is reported once. */
const faultyValue = member(named('task'), 'startedAt');

export function compileStatement(compiler: Compiler, node: AnyNode): unknown {
  switch (node.type) {
    case 'EmptyStatement':
      return;
    case 'BlockStatement':
      return compiler.scoped(() => compiler.statements(node.body));
    case 'ExpressionStatement':
      return compiler.statement(node.expression);
    case 'SequenceExpression':
      return compiler.statements(node.expressions);
    case 'VariableDeclaration':
      return node.declarations.map(({ id, init }) => compileAssignment(compiler, id, init, true));
    case 'AssignmentExpression':
      if (node.operator !== '=') throw new CodeFault(`There is no "${node.operator}"`);
      return compileAssignment(compiler, node.left, node.right, false);
    case 'IfStatement': {
      const test = compiler.value(node.test);
      const { consequent, alternate } = node;
      compiler.plan.guarded(test, () => compiler.statements([consequent]));
      return alternate && compiler.plan.guarded(not(test), () => compiler.statements([alternate]));
    }
    case 'ForOfStatement': {
      const item = node.left.type === 'VariableDeclaration' ? node.left.declarations[0]?.id : node.left;
      return compiler.loop(compiler.value(node.right), [item], () => compileLoopBody(compiler, node.body));
    }
    case 'ForStatement':
      return compileCountedLoop(compiler, node);
    case 'ContinueStatement':
    case 'BreakStatement':
      if (node.label || (node.type === 'BreakStatement' && compiler.plan.forEach))
        throw new CodeFault('Use find or filter');
      return compiler.exit(node.type === 'BreakStatement' ? 'break' : 'continue');
    case 'ReturnStatement':
      return compileReturn(compiler, node.argument);
    case 'ThrowStatement': {
      const reason = node.argument.type === 'NewExpression' ? node.argument.arguments[0] : node.argument;
      return compiler.end({ kind: 'giveUp', value: reason ? compiler.value(reason) : literal('') });
    }
    case 'TryStatement':
      throw new CodeFault("There is no try. Give the call the option { onError: 'continue' }, and test for null");
    case 'Identifier':
    case 'Literal':
      throw new CodeFault('This does nothing. Call a tool, or return it');
    default:
      return compiler.value(node);
  }
}

function compileAssignment(
  compiler: Compiler,
  pattern: AnyNode,
  init: AnyNode | null | undefined,
  declares: boolean,
): void {
  const name = pattern.type === 'Identifier' ? pattern.name : undefined;
  try {
    compiler.bind(pattern, init ? compiler.value(init, name) : literal(null), declares);
  } catch (error) {
    if (name) compiler.names.set(name, faultyValue);
    throw error;
  }
}

function compileReturn(compiler: Compiler, argument: AnyNode | null | undefined): void {
  if (compiler.functionDepth > 0) {
    if (argument) throw new CodeFault('Give a function one return, and use ? : in it');
    return void compiler.exit('continue');
  }
  const endings = compiler.endings.length;
  const value = argument ? compiler.value(argument) : literal(null);
  // $more() and $giveUp() have ended the code themselves, unless they stand in one arm of "? :".
  if (compiler.endings.length === endings || value.kind !== 'literal') compiler.end({ kind: 'return', value });
}

function compileLoopBody(compiler: Compiler, body: AnyNode): Expression {
  compiler.statements([body]);
  return literal(null);
}

/** Reads `for (let i = 0; i < N; i++)`, where N is a number or the length of a list. */
function compileCountedLoop(compiler: Compiler, { init, test, update, body }: ForStatement): unknown {
  const declared = init?.type === 'VariableDeclaration' ? init.declarations[0] : undefined;
  const [counter, first] =
    init?.type === 'AssignmentExpression' ? [init.left, init.right] : [declared?.id, declared?.init];
  const textOf = (node?: AnyNode | null): string =>
    node ? compiler.source.slice(node.start, node.end).replaceAll(' ', '') : '';
  const name = textOf(counter);
  const countsUp = [`${name}++`, `++${name}`, `${name}+=1`].includes(textOf(update));
  if (
    first &&
    countsUp &&
    test?.type === 'BinaryExpression' &&
    textOf(test.left) === name &&
    /^<=?$/.test(test.operator)
  ) {
    const [from, to] = [compiler.value(first), compiler.value(test.right)];
    if (from.kind === 'literal' && to.kind === 'literal' && [from.value, to.value].every(Number.isInteger)) {
      const length = Number(to.value) - Number(from.value) + (test.operator === '<=' ? 1 : 0);
      if (length > maxUnrolled) throw new CodeFault(`A counted loop has at most ${maxUnrolled} rounds`);
      const counts = Array.from({ length }, (_, at) => literal(Number(from.value) + at));
      return compiler.loop(list(counts), [counter], () => compileLoopBody(compiler, body));
    }
    if (
      textOf(first) === '0' &&
      test.operator === '<' &&
      to.kind === 'member' &&
      textOf(test.right).endsWith('.length')
    ) {
      return compiler.loop(to.parts[0], [undefined, counter], () => compileLoopBody(compiler, body));
    }
  }
  throw new CodeFault('Write for (const x of list), or for (let i = 0; i < 5; i++)');
}
