// What each call in the planner's code means as a step.
import { binary, type Expression, literal, member } from '../../../core/expressions/expression.js';
import { isObject, type JsonObject } from '../../../core/json.js';
import { referencesIn } from '../../../core/references.js';
import { quote, suggest } from '../../../core/suggest.js';
import type { Tool } from '../../../define/tools/tool.js';
import { toJsonSchema } from '../../../platform/schemas/schema.js';
import { schemaOfShape } from './output-shape.js';
import { CodeFault } from './syntax.js';
import { entriesOf, object, piecesOf, text, toJson } from './values.js';

export interface StepCall {
  fields: JsonObject;
  options?: Expression;
}

export const optionNames = [
  'after',
  'onError',
  'repeat',
  'acceptance',
  'assumes',
  'expectedDuration',
  'priority',
  'tools',
  'output',
  'inputs',
  'mode',
  'template',
];

/** The key under which an object holds a spread whose fields are not known yet. */
export const spreadKey = '...';

export function toolCall(name: string, tool: Tool | undefined, given: Expression[]): StepCall {
  const schema = tool && toJsonSchema(tool.input, 'input');
  const names = Object.keys(isObject(schema?.properties) ? schema.properties : {});
  const required = [schema?.required ?? []].flat() as string[];
  const [first = object([]), options] = given;
  const entries = entriesOf(first);
  if (entries && given.length <= 2) {
    return { fields: { tool: name, args: toJson(object(withoutSpread(entries, names, required))) }, options };
  }
  if (!tool) return { fields: { tool: name } };
  const isWhole = given.length === 1 && !['literal', 'list'].includes(first.kind) && !piecesOf(first);
  if (isWhole && names.length !== 1 && required.length !== 1) return { fields: { tool: name, args: toJson(first) } };

  // Weak models pass arguments by position.
  const order = given.length === required.length ? names.filter((each) => required.includes(each)) : names;
  if (given.length > order.length) throw new CodeFault(`${name} takes one object: ${name}({ ${names.join(', ')} })`);
  return { fields: { tool: name, args: toJson(object(given.map((value, at) => [order[at] ?? '', value]))) } };
}

/** A spread gives the arguments that the tool requires. Whether it has an optional one is not known ahead. */
function withoutSpread(entries: [string, Expression][], names: string[], required: string[]): [string, Expression][] {
  const at = entries.findIndex(([key]) => key === spreadKey);
  const spread = entries[at]?.[1];
  if (!spread) return entries;
  const [before, after] = [new Map(entries.slice(0, at)), entries.slice(at + 1)];
  const open = names.filter((name) => !after.some(([key]) => key === name));
  if (names.length === 0 || open.some((name) => !required.includes(name) && !before.has(name))) {
    throw new CodeFault('Name each argument, without "..."');
  }
  const taken = open.map((name): [string, Expression] => {
    const earlier = before.get(name);
    return [name, earlier ? binary(member(spread, name), '??', earlier) : member(spread, name)];
  });
  return [...before, ...taken, ...after];
}

const words = (value: Expression = literal('')): string => toJson(text([value])) as string;

export const builtInSteps: Record<string, (given: Expression[]) => StepCall> = {
  think([instruction = literal(''), shape, options]) {
    const isData = shape !== undefined && referencesIn(toJson(shape)).length > 0;
    const whole = isData ? text([instruction, literal('\n'), shape]) : instruction;
    const output = shape && !isData ? toJson(shape) : null;
    const isText = output === null || output === 'string';
    return {
      fields: { instruction: words(whole), tools: [], ...(!isText && { output: schemaOfShape(output) }) },
      options,
    };
  },
  do: ([instruction, options]) => ({ fields: { instruction: words(instruction) }, options }),
  agent: ([name, instruction, options]) => ({
    fields: { agent: words(name), instruction: words(instruction) },
    options,
  }),
  wait: ([time = literal(''), options]) => ({ fields: { wait: toJson(time) }, options }),
  ask: ([question, options]) => ({ fields: { wait: { question: words(question) } }, options }),
};

export function optionsOf(options: Expression | undefined): Map<string, Expression> {
  const entries = options ? entriesOf(options) : [];
  if (!entries) throw new CodeFault("A call's options are an object, such as { onError: 'continue' }");
  const [unknown] = entries.find(([key]) => !optionNames.includes(key)) ?? [];
  if (unknown !== undefined) throw new CodeFault(`${quote(unknown)} is no option.${suggest(unknown, optionNames)}`);
  return new Map(entries);
}
