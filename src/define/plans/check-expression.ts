// Follows the known shapes through an expression. A misspelt field in a filter would otherwise just match nothing.
import { type Expression, formatExpression, pathOf, rootNames } from '../../core/expressions/expression.js';
import type { FieldPath } from '../../core/field-paths.js';
import { asSentence, clip } from '../../core/json.js';
import { quote, suggest } from '../../core/suggest.js';
import { callProblem } from '../../platform/expressions/functions.js';
import {
  fieldNames,
  fieldShape,
  itemShape,
  listShape,
  mayHold,
  type Shape,
  shapeOf,
} from '../../platform/schemas/schema-shape.js';

const anyShape = shapeOf({});
const keepItems = ['filter', 'sortBy', 'sort', 'toSorted', 'reverse', 'toReversed', 'values'];

/** The shape of the expression's value, or its first problem. `follow` does the same for a path from a root. */
export function shapeOfExpression(
  expression: Expression,
  follow: (path: FieldPath) => Shape | string,
  parameters = new Map<string, Shape>(),
): Shape | string {
  const path = pathOf(expression);
  if (path && rootNames.includes(path[0] ?? '')) return follow(path);
  if (expression.kind === 'name') return parameters.get(expression.name) ?? anyShape;

  const problem = callProblem(expression);
  if (problem) return `has a faulty expression, ${clip(formatExpression(expression), 200)}: ${asSentence(problem)}`;

  const shapes: Shape[] = [];
  for (const part of expression.parts) {
    const names = part.kind === 'function' ? part.parameters : [];
    const isItem = (at: number): boolean =>
      expression.kind === 'method' && (/sort/i.test(expression.name) || at === Number(expression.name === 'reduce'));
    const own =
      names.length > 0
        ? new Map([
            ...parameters,
            ...names.map((name, at) => [name, isItem(at) ? valuesOf(shapes[0]) : anyShape] as const),
          ])
        : parameters;
    const shape = shapeOfExpression(part, follow, own);
    if (typeof shape === 'string') return shape;
    shapes.push(shape);
  }
  const [first = anyShape, second = anyShape] = shapes;
  if (expression.kind === 'function') return first;
  if (expression.kind === 'member') {
    const [holder, key] = expression.parts;
    if (key.kind !== 'literal') return valuesOf(first);
    const name = String(key.value);
    const unknown = `uses ${quote(name)} of ${clip(formatExpression(holder), 200)}, which has no such field.`;
    return fieldShape(first, name) ?? unknown + suggest(name, fieldNames(first));
  }
  if (expression.kind !== 'method') return anyShape;
  if (expression.name === 'find') return valuesOf(first);
  if (expression.name === 'map') return listShape(second);
  return keepItems.includes(expression.name) ? listShape(valuesOf(first)) : anyShape;
}

/** The shape of a list's items, or of the values of an object that lists no fields. */
function valuesOf(shape = anyShape): Shape {
  if (!mayHold(shape, 'object')) return itemShape(shape) ?? anyShape;
  const isRecord = !mayHold(shape, 'array') && fieldNames(shape).length === 0;
  return (isRecord && fieldShape(shape, '*')) || anyShape;
}
