// The syntax tree of what stands in `{{expr: …}}`, and its text.
import type { FieldPath } from '../field-paths.js';

export type Expression =
  | { kind: 'literal'; value: string | number | boolean | null; parts: [] }
  | { kind: 'name'; name: string; parts: [] }
  | { kind: 'member'; parts: [holder: Expression, key: Expression] }
  | { kind: 'call'; method: string; parts: [subject: Expression, ...args: Expression[]] }
  | { kind: 'function'; parameter: string; parts: [body: Expression] }
  | { kind: 'not'; parts: [Expression] }
  | { kind: 'binary'; operator: string; parts: [Expression, Expression] }
  | { kind: 'choice'; parts: [test: Expression, yes: Expression, no: Expression] }
  | { kind: 'list'; parts: Expression[] }
  | { kind: 'object'; keys: string[]; parts: Expression[] };

export const rootNames = ['steps', 'inputs', 'item', 'index', 'task'];
export const namePattern = String.raw`[\p{L}_$][\p{L}\p{M}\p{N}_$]*`;
const wholeName = new RegExp(`^${namePattern}$`, 'u');

export const isName = (text: string): boolean => wholeName.test(text);
export const literal = (value: string | number | boolean | null): Expression => ({ kind: 'literal', value, parts: [] });
export const named = (name: string): Expression => ({ kind: 'name', name, parts: [] });
export const not = (operand: Expression): Expression => ({ kind: 'not', parts: [operand] });

export function member(holder: Expression, key: string | Expression): Expression {
  return { kind: 'member', parts: [holder, typeof key === 'string' ? literal(key) : key] };
}

export function call(subject: Expression, method: string, ...args: Expression[]): Expression {
  return { kind: 'call', method, parts: [subject, ...args] };
}

export function binary(left: Expression, operator: string, right: Expression): Expression {
  return { kind: 'binary', operator, parts: [left, right] };
}

/** The name and keys of an expression such as `steps.a.rows[0]`. Undefined for any other. */
export function pathOf(expression: Expression): FieldPath | undefined {
  if (expression.kind === 'name') return [expression.name];
  if (expression.kind !== 'member') return undefined;
  const [holder, key] = expression.parts;
  if (key.kind !== 'literal') return undefined;
  const start = pathOf(holder);
  return start && [...start, String(key.value)];
}

/** The paths into steps, inputs and the item that an expression reads, each with its root. */
export function pathsIn(expression: Expression): FieldPath[] {
  const path = pathOf(expression);
  if (!path) return expression.parts.flatMap(pathsIn);
  return rootNames.includes(path[0] ?? '') ? [path] : [];
}

/** Puts other expressions in place of those that stand for a step's result. */
export function replaceSteps(expression: Expression, replace: (id: string) => Expression): Expression {
  const [root, id, ...rest] = pathOf(expression) ?? [];
  if (root === 'steps' && id !== undefined && rest.length === 0) return replace(id);
  return { ...expression, parts: expression.parts.map((part) => replaceSteps(part, replace)) } as Expression;
}

/** Text that is both a valid expression and valid JavaScript. */
export function formatExpression(expression: Expression): string {
  const all = (parts: Expression[]): string => parts.map(formatExpression).join(', ');
  switch (expression.kind) {
    case 'literal':
      return formatLiteral(expression.value);
    case 'name':
      return expression.name;
    case 'member': {
      const [holder, key] = expression.parts;
      const isPlain = key.kind === 'literal' && typeof key.value === 'string' && isName(key.value);
      return grouped(holder) + (isPlain ? `.${key.value}` : `[${formatExpression(key)}]`);
    }
    case 'call':
      return `${grouped(expression.parts[0])}.${expression.method}(${all(expression.parts.slice(1))})`;
    case 'function': {
      const [body] = expression.parts;
      return `${expression.parameter} => ${body.kind === 'object' ? `(${formatExpression(body)})` : formatExpression(body)}`;
    }
    case 'not':
      return `!${grouped(expression.parts[0])}`;
    case 'binary': {
      const [left, right] = expression.parts;
      const continues = left.kind === 'binary' && left.operator === expression.operator && /[&|?]/.test(left.operator);
      return `${continues ? formatExpression(left) : grouped(left)} ${expression.operator} ${grouped(right)}`;
    }
    case 'choice': {
      const [test, yes, no] = expression.parts.map(grouped);
      return `${test} ? ${yes} : ${no}`;
    }
    case 'list':
      return `[${all(expression.parts)}]`;
    case 'object': {
      const keys = expression.keys.map((key) => (isName(key) ? key : formatLiteral(key)));
      return `{ ${expression.parts.map((part, at) => `${keys[at]}: ${formatExpression(part)}`).join(', ')} }`;
    }
  }
}

function grouped(expression: Expression): string {
  const text = formatExpression(expression);
  return ['binary', 'choice', 'not'].includes(expression.kind) ? `(${text})` : text;
}

function formatLiteral(value: unknown): string {
  const text = JSON.stringify(value);
  return typeof value === 'string' && !/['\\]/.test(text) ? `'${value}'` : text;
}
