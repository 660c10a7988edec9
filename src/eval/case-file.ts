import { findNodeAtLocation, parseTree } from 'jsonc-parser';
import { isMap, isNode, isScalar, isSeq, parseAllDocuments } from 'yaml';
import { messageOf, YnuoError } from '../core/errors.js';
import { isObject, withoutNulls } from '../core/json.js';
import { parseText as parseJson } from '../define/plans/parse-json.js';
import { parseText as parseYaml } from '../define/plans/parse-yaml.js';
import { type ParseResult, readText } from '../define/plans/plan-file.js';
import * as is from '../platform/options.js';

/** A case as its file has it, unchecked. */
export interface RawCase {
  value: unknown;
  /** The file and line of a part of the case. */
  placeOf(path: is.Path): string;
}

interface CaseFile {
  entries: RawCase[];
  problems: string[];
}

const fileSchema = is.options({ defaults: is.object, cases: is.list }, 'cases');

export async function readCaseFile(file: string): Promise<CaseFile> {
  try {
    const text = await readText(file);
    const read = /\.(jsonl|ndjson)$/i.test(file) ? readLines(file, text) : readDocument(file, text);
    if (read.entries.length + read.problems.length > 0) return read;
    return { entries: [], problems: [`${file} has no cases. A case needs a "name" and a "goal".`] };
  } catch (error) {
    const cause = error instanceof RangeError ? 'It is nested too deeply.' : messageOf(error);
    return { entries: [], problems: [error instanceof YnuoError ? cause : `${file} cannot be read. ${cause}`] };
  }
}

function readLines(file: string, text: string): CaseFile {
  const read: CaseFile = { entries: [], problems: [] };
  const lines = text.split('\n');
  if (/^\s*(\[|\{\s*$)/.test(lines.find((line) => line.trim()) ?? '')) {
    return { entries: [], problems: [`${file} must have one whole case on each line. Name a JSON file .json.`] };
  }
  for (const [index, line] of lines.entries()) {
    const place = `${file}, line ${index + 1}`;
    const parsed = parseJson(line);
    if ('mistake' in parsed) read.problems.push(`${place}: ${parsed.mistake}`);
    else if (parsed.value !== undefined) read.entries.push({ value: parsed.value, placeOf: () => place });
  }
  return read;
}

function readDocument(file: string, text: string): CaseFile {
  const isJson = /\.jsonc?$/i.test(file);
  const at = (offset: number): string => `${file}, line ${text.slice(0, offset).split('\n').length}`;
  const parsed: ParseResult = isJson ? parseJson(text) : parseYaml(text);
  if ('mistake' in parsed) {
    const remedy = isJson && /^\s*\{.*\}[^\S\n]*\n\s*\{/.test(text) ? ' Name a file with one case a line .jsonl.' : '';
    const mistake = parsed.mistake.replace(/(Keep one|around the) plan/, '$1 list of cases') + remedy;
    return { entries: [], problems: [`${at(parsed.offset)}: ${mistake}`] };
  }
  const value = parsed.value ?? [];
  const offsetOf = isJson ? jsonOffsets(text) : yamlOffsets(text);
  const entry = (given: unknown, base: is.Path): RawCase => ({
    value: given,
    placeOf: (path) => at(offsetOf([...base, ...path])),
  });
  if (Array.isArray(value)) return { entries: value.map((given, index) => entry(given, [index])), problems: [] };
  if (!isObject(value) || !('cases' in value || 'defaults' in value)) {
    return { entries: [entry(value, [])], problems: [] };
  }
  const problems = is.problemsOf(fileSchema, withoutNulls(value)).map((problem) => `${file} ${problem}`);
  const defaults = isObject(value.defaults) ? value.defaults : {};
  const entries = (Array.isArray(value.cases) ? value.cases : []).map((given, index): RawCase => {
    const own = entry(given, ['cases', index]);
    if (!isObject(given)) return own;
    const isDefault = ([key = '']: is.Path): boolean => key in defaults && !(key in given);
    return {
      value: { ...defaults, ...given },
      placeOf: (path) => (isDefault(path) ? at(offsetOf(['defaults', ...path])) : own.placeOf(path)),
    };
  });
  return { entries, problems };
}

/** Where a path leads in the text, or as far as it can be followed. */
type Offsets = (path: is.Path) => number;

function jsonOffsets(text: string): Offsets {
  const tree = parseTree(text);
  const offsetOf: Offsets = (path) =>
    (tree && findNodeAtLocation(tree, [...path])?.offset) ?? (path.length > 0 ? offsetOf(path.slice(0, -1)) : 0);
  return offsetOf;
}

function yamlOffsets(text: string): Offsets {
  const contents = parseAllDocuments(text, { uniqueKeys: false }).map((document) => document.contents);
  return (path) => {
    let node: unknown = contents.find((root) => isMap(root) || isSeq(root));
    let offset = 0;
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const mark = pair?.key ?? node;
      if (isNode(mark)) offset = mark.range?.[0] ?? offset;
    }
    return offset;
  };
}
