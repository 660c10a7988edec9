// Compiles the statements of the planner's code. Whatever is not listed here is refused.
import type { AnyNode, VariableDeclarator } from 'acorn';
import { type Expression, literal, member, named } from '../../../core/expressions/expression.js';
import { compileCountedLoop, compileForOf } from './compile-loop.js';
import type { Compiler } from './compiler.js';
import type { Variable } from './flow.js';
import { CodeFault, isFunction, namesBoundBy, someNode } from './syntax.js';
import { absent } from './values.js';
import { bind, define } from './variables.js';

/** Stands for a value whose line has a fault. It fits anywhere, so that one fault is reported once. */
const faultyValue = member(named('task'), 'startedAt');

const remedies: Record<string, string> = {
  TryStatement: "There is no try. Give the call the option { onError: 'continue' }, and test for null",
  WhileStatement: 'There is no while. Write for (let i = 0; i < 50; i++) with a break',
  DoWhileStatement: 'There is no while. Write for (let i = 0; i < 50; i++) with a break',
  ForInStatement: 'Write for (const key of Object.keys(x))',
  SwitchStatement: 'There is no switch. Use if and else',
};

export function compileStatement(compiler: Compiler, node: AnyNode): unknown {
  const { flow } = compiler;
  switch (node.type) {
    case 'EmptyStatement':
    case 'FunctionDeclaration':
      return;
    case 'BlockStatement':
      return flow.scoped(() => compiler.block(node.body));
    case 'ExpressionStatement': {
      const { expression } = node;
      if (
        !someNode(expression, ({ type }) => /^(Call|Assignment|Update)Expression$/.test(type)) &&
        node.directive !== 'use strict'
      )
        throw new CodeFault('This does nothing. Call a tool, or return it');
      if (expression.type !== 'AssignmentExpression' || expression.operator !== '=') return compiler.value(expression);
      return assigning(compiler, expression.left, () => compiler.value(expression));
    }
    case 'VariableDeclaration':
      if (node.kind === 'var' && compiler.calling.length > 0)
        throw new CodeFault('In a function, declare with let or const');
      return node.declarations.map((declarator) => compileDeclarator(compiler, declarator, node.kind === 'var'));
    case 'IfStatement': {
      const arm = (body?: AnyNode | null) => (): Expression => {
        if (body?.type === 'FunctionDeclaration') throw new CodeFault('Declare a function outside the if');
        compiler.statements(body ? [body] : []);
        return absent;
      };
      return flow.branch(compiler.value(node.test), arm(node.consequent), arm(node.alternate));
    }
    case 'ForOfStatement':
      return compileForOf(compiler, node);
    case 'ForStatement':
      return compileCountedLoop(compiler, node);
    case 'ContinueStatement':
    case 'BreakStatement':
      return flow.exit(node.type === 'BreakStatement' ? 'break' : 'continue');
    case 'ReturnStatement': {
      const value = node.argument ? compiler.value(node.argument) : absent;
      return compiler.calling.length > 0 ? flow.exit('return', value) : compiler.end('answer', value);
    }
    case 'ThrowStatement': {
      const { argument } = node;
      const isError =
        (argument.type === 'NewExpression' || argument.type === 'CallExpression') &&
        /Error$/.test(compiler.textOf(argument.callee));
      const [reason] = isError ? argument.arguments.map((part) => compiler.value(part)) : [compiler.value(argument)];
      return compiler.end('giveUp', reason ?? literal(''));
    }
    default:
      throw new CodeFault(
        remedies[node.type] ?? 'A plan cannot hold this statement. Use calls, if, for…of and list methods',
      );
  }
}

function compileDeclarator(compiler: Compiler, { id, init }: VariableDeclarator, isHoisted: boolean): void {
  const { flow } = compiler;
  const variable = id.type === 'Identifier' ? flow.scope.find(id.name) : undefined;
  if (variable && isFunction(init) && !isHoisted) return void define(compiler, variable, init);
  if (!init && isHoisted && variable && flow.values.has(variable)) return;
  assigning(compiler, id, () => bind(compiler, id, init ? compiler.value(init, variable?.name) : absent, true));
}

function assigning({ flow }: Compiler, pattern: AnyNode, assign: () => unknown): void {
  try {
    assign();
  } catch (error) {
    for (const name of namesBoundBy(pattern)) flow.values.set(flow.scope.find(name) as Variable, faultyValue);
    throw error;
  }
}
