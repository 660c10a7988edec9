// Shows a step to the planner in the form in which it writes one.
import {
  type Expression,
  formatExpression,
  isName,
  literal,
  named,
  replaceSteps,
} from '../../../core/expressions/expression.js';
import type { Json } from '../../../core/json.js';
import type { Step } from '../../../core/plan.js';
import { referencePattern } from '../../../core/references.js';
import { optionNames } from './step-calls.js';
import { entriesOf, fromJson, list, object, piecesOf, resultOf } from './values.js';

const references = new RegExp(referencePattern, 'gu');
const variableOf = (id: string): Expression => (isName(id) ? named(id) : resultOf(id));

export function formatStep(step: Step): string {
  const fields = step as unknown as Record<string, Json | undefined>;
  const [callee, args] = callOf(step);
  const stated = optionNames.filter(
    (key) => fields[key] !== undefined && !(callee === '$think' && /tools|output/.test(key)),
  );
  const options = stated.map((key): [string, Expression] => [key, fromJson(fields[key] ?? null)]);
  if (step.requires?.length) options.push(['after', list(step.requires.slice(-10).map(resultOf))]);
  const all = [...args.map(fromJson), ...(options.length > 0 ? [object(options)] : [])];
  const written = `${callee}(${all.map(format).join(', ')})`;
  const when = step.when === undefined ? undefined : formatCondition(String(step.when));
  const assigned = isName(step.id) ? `${step.id} = ` : '';
  if (step.forEach === undefined) return `${when ? `if (${when}) ` : ''}${assigned}${written}`;
  const each = when ? `${when} ? ${written} : null` : written;
  return `${assigned}${formatValue(step.forEach)}.map((item, index) => ${each})`;
}

export function formatValue(value: Json): string {
  return format(fromJson(value));
}

export function formatVariable(stepId: string): string {
  return formatExpression(variableOf(stepId));
}

function callOf(step: Step): [callee: string, args: Json[]] {
  if ('tool' in step)
    return [isName(step.tool) ? step.tool : `tools[${format(literal(step.tool))}]`, [step.args ?? {}]];
  if ('agent' in step) return ['$agent', [step.agent, step.instruction]];
  if ('wait' in step) {
    const { wait } = step;
    return typeof wait === 'object' && 'question' in wait && !wait.timeout
      ? ['$ask', [wait.question]]
      : ['$wait', [wait as Json]];
  }
  return step.tools?.length === 0
    ? ['$think', [step.instruction, step.output ?? 'string']]
    : ['$do', [step.instruction]];
}

function formatCondition(when: string): string {
  return when.replace(references, formatValue);
}

function format(value: Expression): string {
  if (value.kind === 'list') return `[${value.parts.map(format).join(', ')}]`;
  const entries = entriesOf(value)?.map(
    ([key, part]) => `${isName(key) ? key : format(literal(key))}: ${format(part)}`,
  );
  if (entries) return `{${entries.join(', ')}}`;
  const pieces = value.kind === 'literal' ? undefined : piecesOf(value);
  if (!pieces) return formatExpression(replaceSteps(value, variableOf));
  const parts = pieces.map((piece) =>
    piece.kind === 'literal'
      ? String(piece.value)
          .replace(/[`\\]|\$(?=\{)/g, '\\$&')
          .replaceAll('\n', '\\n')
      : `\${${format(piece)}}`,
  );
  return `\`${parts.join('')}\``;
}
