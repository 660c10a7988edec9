// What each call in the planner's code means as a step.
import { binary, call, type Expression, literal, member, unary } from '../../../core/expressions/expression.js';
import { isObject, type Json, type JsonObject, mapValues } from '../../../core/json.js';
import { referencesIn } from '../../../core/plans/references.js';
import { quote, suggest } from '../../../core/suggest.js';
import type { Tool } from '../../../define/tools/tool.js';
import { toJsonSchema } from '../../../platform/schemas/schema.js';
import type { Draft } from './drafts.js';
import { CodeFault } from './syntax.js';
import { choice, entriesOf, not, object, piecesOf, text, toJson } from './values.js';

const scalars = ['string', 'number', 'integer', 'boolean'];

type StepCall = Omit<Draft, 'id'>;

/** These may hold results. */
const referringOptions = ['after', 'acceptance', 'assumes', 'inputs'];
export const optionNames = [
  ...referringOptions,
  'reason',
  'onError',
  'repeat',
  'expectedDuration',
  'priority',
  'tools',
  'output',
  'mode',
  'template',
];

function withOptions(step: StepCall, options: Expression | undefined, ...others: Expression[]): StepCall {
  const entries = options ? entriesOf(options) : [];
  if (!entries || others.length > 0)
    throw new CodeFault("A call's options are one object, such as { onError: 'continue' }");
  for (const [key, value] of entries) {
    if (!optionNames.includes(key)) throw new CodeFault(`${quote(key)} is no option.${suggest(key, optionNames)}`);
    if (referringOptions.includes(key)) step.fields[key] = value;
    // A reason is only read, so it can do without its values.
    else if (key === 'reason')
      step.fixed[key] = (piecesOf(value) ?? []).map((piece) => (piece.kind === 'literal' ? piece.value : '…')).join('');
    else step.fixed[key] = key === 'output' ? schemaOfShape(writtenOut(value, key)) : writtenOut(value, key);
  }
  return step;
}

function writtenOut(value: Expression, what: string): ReturnType<typeof toJson> {
  const json = toJson(value);
  if (referencesIn(json).length > 0) throw new CodeFault(`Write out the ${what}. It cannot come from a result`);
  return json;
}

export function toolCall(name: string, tool: Tool | undefined, given: Expression[]): StepCall {
  const company = tool?.effect === 'read' ? 'reads' : 'barrier';
  const stepWith = (args: Expression): StepCall => ({ company, fixed: { tool: name }, fields: { args } });
  const schema = tool && toJsonSchema(tool.input, 'input');
  const names = Object.keys(isObject(schema?.properties) ? schema.properties : {});
  const required = [schema?.required ?? []].flat() as string[];
  const [first = object([]), ...rest] = given;
  if (first.kind === 'object' && given.length <= 2) {
    const isOpen = names.length === 0 || (schema?.additionalProperties ?? false) !== false;
    return withOptions(stepWith(entriesOf(first) || isOpen ? first : byName(first, names)), rest[0]);
  }
  const isPlain = first.kind === 'literal' || first.kind === 'list' || piecesOf(first) !== undefined;
  const areOptions = entriesOf(rest[0])?.every(([key]) => optionNames.includes(key)) && rest.length === 1;
  if (!tool || (!isPlain && (rest.length === 0 || areOptions))) {
    const [only] = names.length === 1 ? names : required.length === 1 ? required : [];
    return withOptions(
      stepWith(only === undefined || !tool ? first : wholeOrOne(first, only, schema?.properties)),
      tool && rest[0],
    );
  }

  // Weak models pass arguments by position.
  const order = given.length === required.length ? names.filter((each) => required.includes(each)) : names;
  if (given.length > order.length) throw new CodeFault(`${name} takes one object: ${name}({ ${names.join(', ')} })`);
  return stepWith(object(given.map((value, at) => [order[at] ?? '', value])));
}

/** `get(x)` may pass the object of all arguments, as JavaScript would, or else the only one, as weak models do. */
function wholeOrOne(value: Expression, name: string, properties: unknown): Expression {
  const type = isObject(properties) && isObject(properties[name]) ? properties[name].type : undefined;
  const one = object([[name, value]]);
  const isObjectLike = binary(
    binary(unary('typeof', value), '===', literal('object')),
    '&&',
    not(call('Array.isArray', value)),
  );
  return choice(
    type === undefined || type === 'object'
      ? binary(isObjectLike, '&&', binary(literal(name), 'in', value))
      : isObjectLike,
    value,
    one,
  );
}

/** The tool lists its arguments, so each gets an expression and an origin of its own. */
function byName(whole: Expression, names: string[]): Expression {
  const lastUnknown = whole.parts.findLastIndex((part) => !entriesOf({ kind: 'object', parts: [part] }));
  const named = whole.parts.flatMap((part) => entriesOf({ kind: 'object', parts: [part] }) ?? []).map(([name]) => name);
  const before: Expression = { kind: 'object', parts: whole.parts.slice(0, lastUnknown + 1) };
  const after = entriesOf({ kind: 'object', parts: whole.parts.slice(lastUnknown + 1) }) ?? [];
  return object([...[...names, ...named].map((name): [string, Expression] => [name, member(before, name)]), ...after]);
}

const words = (value: Expression = literal('')): Expression => text([value]);

function instructionStep(
  instruction: Expression,
  fixed: StepCall['fixed'],
  options: Expression[],
  tools: Map<string, Tool>,
): StepCall {
  const step = withOptions(
    { company: 'reads', fixed, fields: { instruction: words(instruction) } },
    options[0],
    ...options.slice(1),
  );
  const mayWrite = [step.fixed.tools ?? [...tools.keys()]]
    .flat()
    .some((name) => tools.get(String(name))?.effect !== 'read');
  return mayWrite ? { ...step, company: 'barrier' } : step;
}

export const builtInSteps = new Map(
  Object.entries<(given: Expression[], tools: Map<string, Tool>) => StepCall>({
    think([instruction = literal(''), shape, ...options], tools) {
      const isData = shape !== undefined && referencesIn(toJson(shape)).length > 0;
      const whole = isData ? text([instruction, literal('\n'), shape]) : instruction;
      const output = shape && !isData ? toJson(shape) : null;
      const isText = output === null || output === 'string';
      return instructionStep(whole, { tools: [], ...(!isText && { output: schemaOfShape(output) }) }, options, tools);
    },
    do: ([instruction = literal(''), ...options], tools) => instructionStep(instruction, {}, options, tools),
    agent: ([name = literal(''), instruction, options, ...others]) =>
      withOptions(
        {
          company: 'orders',
          fixed: { agent: writtenOut(name, "agent's name") },
          fields: { instruction: words(instruction) },
        },
        options,
        ...others,
      ),
    wait: ([time = literal(''), options, ...others]) =>
      withOptions({ company: 'barrier', fixed: {}, fields: { wait: time } }, options, ...others),
    ask: ([question, options, ...others]) =>
      withOptions(
        { company: 'barrier', fixed: {}, fields: { wait: object([['question', words(question)]]) } },
        options,
        ...others,
      ),
  }),
);

/** The JSON Schema for a shape such as `{ id: 'string', kind: 'a|b', sizes: ['number'] }`. A schema stays as it is. */
function schemaOfShape(shape: Json): JsonObject {
  if (Array.isArray(shape)) return { type: 'array', items: shape[0] === undefined ? {} : schemaOfShape(shape[0]) };
  if (isObject(shape)) {
    const fields = shape as JsonObject;
    if ((fields.type === 'object' && fields.properties) || (fields.type === 'array' && fields.items)) return fields;
    const properties = mapValues(fields, (inner) => schemaOfShape(inner));
    return { type: 'object', properties, required: Object.keys(properties) };
  }
  if (typeof shape !== 'string') return shape === null ? {} : { type: typeof shape };
  if (shape.endsWith('[]')) return schemaOfShape([shape.slice(0, -2)]);
  const choices = shape.split('|').map((choice) => choice.trim());
  if (choices.every((choice) => scalars.includes(choice) || choice === 'null')) {
    return { type: choices.length > 1 ? choices : shape.trim() };
  }
  if (choices.length > 1) return { enum: choices.map((choice) => (choice === 'null' ? null : choice)) };
  return { type: 'string', description: shape };
}
