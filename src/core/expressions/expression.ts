// The syntax tree of references, conditions and expressions, and its text.
import type { FieldPath } from '../field-paths.js';

export type Primitive = string | number | boolean | null | undefined;

export type Expression =
  | { kind: 'literal'; value: Primitive; parts: [] }
  | { kind: 'name'; name: string; parts: [] }
  /** In a condition: a reference, or a quoted text that may hold some. */
  | { kind: 'embedded'; text: string; parts: [] }
  | { kind: 'member'; optional?: boolean; parts: [holder: Expression, key: Expression] }
  | { kind: 'method'; name: string; parts: [subject: Expression, ...args: Expression[]] }
  /** Of a function such as `Math.min` or `new Date`. */
  | { kind: 'call'; name: string; parts: Expression[] }
  | { kind: 'function'; parameters: string[]; parts: [body: Expression] }
  | { kind: 'unary'; operator: string; parts: [Expression] }
  | { kind: 'binary'; operator: string; parts: [Expression, Expression] }
  | { kind: 'choice'; parts: [test: Expression, yes: Expression, no: Expression] }
  | { kind: 'list'; parts: Expression[] }
  /** Its parts are entries and spreads. */
  | { kind: 'object'; parts: Expression[] }
  | { kind: 'entry'; parts: [key: Expression, value: Expression] }
  | { kind: 'spread'; parts: [Expression] };

export const rootNames = ['steps', 'inputs', 'item', 'index', 'task'];
export const comparisons = ['==', '!=', '===', '!==', '<', '<=', '>', '>='];
export const namePattern = String.raw`[\p{L}_$][\p{L}\p{M}\p{N}_$]*`;
const wholeName = new RegExp(`^${namePattern}$`, 'u');

export const isName = (text: string): boolean => wholeName.test(text);
export const literal = (value: Primitive): Expression => ({ kind: 'literal', value, parts: [] });
export const named = (name: string): Expression => ({ kind: 'name', name, parts: [] });
export const unary = (operator: string, operand: Expression): Expression => ({
  kind: 'unary',
  operator,
  parts: [operand],
});
export const list = (parts: Expression[]): Expression => ({ kind: 'list', parts });
export const spread = (value: Expression): Expression => ({ kind: 'spread', parts: [value] });
export const entry = (key: Expression, value: Expression): Expression => ({ kind: 'entry', parts: [key, value] });
export const call = (name: string, ...parts: Expression[]): Expression => ({ kind: 'call', name, parts });
export const resultOf = (stepId: string): Expression => member(named('steps'), stepId);

export function member(holder: Expression, key: string | Expression): Expression {
  return { kind: 'member', parts: [holder, typeof key === 'string' ? literal(key) : key] };
}

export function method(subject: Expression, name: string, ...args: Expression[]): Expression {
  return { kind: 'method', name, parts: [subject, ...args] };
}

export function binary(left: Expression, operator: string, right: Expression): Expression {
  return { kind: 'binary', operator, parts: [left, right] };
}

export function arrow(parameters: string[], body: Expression): Expression {
  return { kind: 'function', parameters, parts: [body] };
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
export function pathsIn(expression: Expression, found: FieldPath[] = []): FieldPath[] {
  const path = pathOf(expression);
  if (!path) for (const part of expression.parts) pathsIn(part, found);
  else if (rootNames.includes(path[0] ?? '')) found.push(path);
  return found;
}

/** The step whose whole result the expression is. */
export function stepOf(expression: Expression): string | undefined {
  if (expression.kind !== 'member') return undefined;
  const [holder, key] = expression.parts;
  return holder.kind === 'name' && holder.name === 'steps' && key.kind === 'literal' ? String(key.value) : undefined;
}

/** A copy with other expressions in place of those for which `replacement` gives one. */
export function replaceIn(
  expression: Expression,
  replacement: (part: Expression) => Expression | undefined,
): Expression {
  const replaced = replacement(expression);
  if (replaced) return replaced;
  const parts = expression.parts.map((part) => replaceIn(part, replacement));
  const isSame = parts.every((part, at) => part === expression.parts[at]);
  return isSame ? expression : ({ ...expression, parts } as Expression);
}

export function replaceSteps(expression: Expression, replacement: (id: string) => Expression | undefined): Expression {
  return replaceIn(expression, (part) => {
    const id = stepOf(part);
    return id === undefined ? undefined : replacement(id);
  });
}

/** Text that is both a valid expression and valid JavaScript. */
export function formatExpression(expression: Expression): string {
  const all = (parts: Expression[]): string => parts.map(formatExpression).join(', ');
  switch (expression.kind) {
    case 'literal':
      return formatLiteral(expression.value);
    case 'name':
      return expression.name;
    case 'embedded':
      return expression.text;
    case 'member': {
      const [holder, key] = expression.parts;
      const name = plainKey(key);
      if (expression.optional) return `${grouped(holder)}?.${name ?? `[${formatExpression(key)}]`}`;
      return formatHolder(holder) + (name === undefined ? `[${formatExpression(key)}]` : `.${name}`);
    }
    case 'method':
      return `${formatHolder(expression.parts[0])}.${expression.name}(${all(expression.parts.slice(1))})`;
    case 'call':
      return `${expression.name}(${all(expression.parts)})`;
    case 'function': {
      const { parameters } = expression;
      const body = formatExpression(expression.parts[0]);
      const head = parameters.length === 1 ? parameters[0] : `(${parameters.join(', ')})`;
      return `${head} => ${body.startsWith('{') ? `(${body})` : body}`;
    }
    case 'unary':
      return `${expression.operator}${expression.operator === 'typeof' ? ' ' : ''}${grouped(expression.parts[0])}`;
    case 'binary': {
      const { operator, parts } = expression;
      if (operator === ',') return `(${all(parts)})`;
      const [left, right] = parts;
      const continues = left.kind === 'binary' && left.operator === operator && !comparisons.includes(operator);
      return `${continues ? formatExpression(left) : operand(left)} ${operator} ${operand(right)}`;
    }
    case 'choice': {
      const [test, yes, no] = expression.parts.map(operand);
      return `${test} ? ${yes} : ${no}`;
    }
    case 'list':
      return `[${all(expression.parts)}]`;
    case 'object':
      return `{${all(expression.parts)}}`;
    case 'entry': {
      const [key, value] = expression.parts;
      const name = key.kind === 'literal' && typeof key.value === 'string' ? formatExpression(key) : undefined;
      return `${plainKey(key) ?? name ?? `[${formatExpression(key)}]`}: ${formatExpression(value)}`;
    }
    case 'spread':
      return `...${operand(expression.parts[0])}`;
  }
}

function plainKey(key: Expression): string | undefined {
  return key.kind === 'literal' && typeof key.value === 'string' && isName(key.value) ? key.value : undefined;
}

/** After `?.`, the rest of a chain would be optional too. */
function formatHolder(holder: Expression): string {
  return holder.kind === 'member' && holder.optional ? `(${formatExpression(holder)})` : grouped(holder);
}

function grouped(expression: Expression): string {
  const isNumber = expression.kind === 'literal' && typeof expression.value === 'number';
  return isNumber || expression.kind === 'unary' ? `(${formatExpression(expression)})` : operand(expression);
}

function operand(expression: Expression): string {
  const isLoose = expression.kind === 'choice' || (expression.kind === 'binary' && expression.operator !== ',');
  return isLoose ? `(${formatExpression(expression)})` : formatExpression(expression);
}

function formatLiteral(value: Primitive): string {
  if (typeof value !== 'string') return String(value);
  const text = JSON.stringify(value);
  return /['\\]/.test(text) ? text : `'${value}'`;
}
