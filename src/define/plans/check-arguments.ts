import { messageOf } from '../../core/errors.js';
import { type FieldPath, formatPath } from '../../core/field-paths.js';
import { asSentence, isObject, type Json, type JsonObject, mapTexts, walk } from '../../core/json.js';
import { referencesIn } from '../../core/references.js';
import { quote, suggest } from '../../core/suggest.js';
import { describeIssues, dropOptionalNulls, type Issue, parse, toJsonSchema } from '../../platform/schemas/schema.js';
import { fieldNames, fieldShape, mayHold, type Shape, shapeOf } from '../../platform/schemas/schema-shape.js';
import type { Tool } from '../tools/tool.js';

/** Replaces a reference during the check. No JSON value equals it, and zod skips the tool's refinements on it. */
const unresolved = Number.NaN;

/** What is wrong with the literal parts of a step's arguments. References are checked once they have values. */
export async function argumentProblems(tool: Tool, args: JsonObject | string): Promise<string[]> {
  if (typeof args === 'string') return [];
  const literal = blankReferences(dropOptionalNulls(tool.input, args));
  const unknown = unknownNames(shapeOf(toJsonSchema(tool.input, 'input')), literal, []).slice(0, 20);
  let issues: Issue[];
  try {
    issues = definiteIssues((await parse(tool.input, literal)).issues, literal);
  } catch (error) {
    return [`uses the tool ${quote(tool.name)}, whose "input" is faulty. ${messageOf(error)}`];
  }
  const others = issues.filter(
    ({ message }) => unknown.length === 0 || !/^Unrecognized key|known field$/.test(message),
  );
  return [
    ...unknown.map(({ path, shape }) => {
      const hint = suggest(path.at(-1) ?? '', fieldNames(shape));
      return `gives ${quote(tool.name)} the unknown argument ${quote(formatPath(path))}.${hint}`;
    }),
    ...describeIssues(others).map((issue) => `has wrong arguments for ${quote(tool.name)}: ${asSentence(issue)}`),
  ];
}

function blankReferences(value: Json): Json {
  return mapTexts(value, (text) => (referencesIn(text).length > 0 ? unresolved : text));
}

/** Most schemas let a name that they don't list pass, and the tool then never sees what the plan meant. */
function unknownNames(shape: Shape, value: Json, path: FieldPath): { path: FieldPath; shape: Shape }[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    const field = fieldShape(shape, key);
    if (field) return unknownNames(field, inner, [...path, key]);
    return isObject(value) && mayHold(shape, 'object') ? [{ path: [...path, key], shape }] : [];
  });
}

/** The issues that remain whatever the references resolve to. */
function definiteIssues(issues: Issue[], literal: Json): Issue[] {
  if (issues.length === 0) return issues;
  const keyOf = (path: FieldPath): string => JSON.stringify(path);
  const upTo = (path: FieldPath): string[] => [keyOf([]), ...path.map((_, index) => keyOf(path.slice(0, index + 1)))];
  const blanks: FieldPath[] = [];
  walk(literal, (inner, path) => Object.is(inner, unresolved) && blanks.push([...path]));
  const aroundBlanks = new Set(blanks.flatMap(upTo));
  const undecided = issues.filter(({ composite, path }) => composite && aroundBlanks.has(keyOf(path)));
  const exempt = new Set([...blanks, ...undecided.map(({ path }) => path)].map(keyOf));
  return issues.filter(({ path }) => !upTo(path).some((key) => exempt.has(key)));
}
