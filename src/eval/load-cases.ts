import { messageOf, YnuoError } from '../core/errors.js';
import { asSentence, isObject, withoutNulls } from '../core/json.js';
import { isFilledText } from '../core/predicates.js';
import { describeValue, quote, suggest } from '../core/suggest.js';
import { findAgent, type LoadedAgent } from '../define/agents/load-agent.js';
import { precheckRequest } from '../define/agents/precheck-request.js';
import { checkRequest } from '../define/plans/check-request.js';
import { sizeProblem } from '../define/plans/limits.js';
import { parseFile, parseJson, readText } from '../define/plans/plan-file.js';
import type { Tool } from '../define/tools/tool.js';
import * as is from '../platform/options.js';
import { type Path, type Problem, read } from '../platform/options.js';
import { restoreWith } from '../platform/redaction/restore.js';
import { toJsonSchema, validate } from '../platform/schemas/schema.js';
import { toolsWithin } from '../rehearsal/agents.js';
import { type Case, caseSchema, requestKeys } from './case-schema.js';

const maxCases = 5_000;
const maxProblemsShown = 200;

/** The cases of all files, checked against the agents. Throws one error that names every problem. */
export async function loadCases(files: string[], agents: Map<string, LoadedAgent>): Promise<Case[]> {
  const cases = new Map<unknown, { loaded?: Case; entry: RawCase }>();
  const problems: string[] = [];
  let count = 0;
  for (const file of files) {
    const written = await readCaseFile(file);
    problems.push(...written.problems.slice(0, maxProblemsShown));
    count += written.entries.length;
    if (count > maxCases) throw new YnuoError('bad_cases', `One evaluation takes ${maxCases} cases. Split it.`);
    for (const entry of written.entries) {
      const name = isObject(entry.value) ? entry.value.name : undefined;
      const subject = typeof name === 'string' ? `The case ${quote(name)}` : 'A case';
      const note = (path: Path, problem: string): void => {
        if (problems.length <= maxProblemsShown) problems.push(`${entry.placeOf(path)}: ${subject} ${problem}`);
      };
      const loaded = await loadCase(entry.value, agents, note);
      const first = cases.get(name);
      if (first) note(['name'], `has the name of another, at ${first.entry.placeOf([])}. Rename one.`);
      else if (typeof name === 'string') cases.set(name, { loaded, entry });
    }
  }
  if (problems.length === 0) return [...cases.values()].flatMap(({ loaded }) => loaded ?? []);
  const more = problems.length > maxProblemsShown ? '\nThere are more.' : '';
  throw new YnuoError('bad_cases', `The cases cannot run.\n${problems.slice(0, maxProblemsShown).join('\n')}${more}`);
}

async function loadCase(
  written: unknown,
  agents: Map<string, LoadedAgent>,
  note: (path: Path, problem: string) => void,
): Promise<Case | undefined> {
  if (!isObject(written)) {
    note([], `must be an object with a "name" and a "goal", not ${describeValue(written)}.`);
    return undefined;
  }
  // Files and results don't travel with the request, so only the file's own limit holds for their size.
  const { attachments, calls, arrivals, ...small } = written;
  const large = [attachments, calls, arrivals].map((part) => sizeProblem(part, ''));
  const size = [sizeProblem(small), ...large].find(Boolean);
  if (size) {
    note([], size);
    return undefined;
  }
  const given = applyStandIns(written);
  // The checks of a request throw, and say in their text which key they mean.
  const attempt = async <T>(key: string | undefined, check: () => T | Promise<T>): Promise<T | undefined> => {
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof YnuoError)) throw error;
      if (error.code !== 'invalid_request') note(key ? [key] : [], `cannot start. ${error.message}`);
      else {
        for (const line of error.message.split('\n')) {
          const named = / (?:as|key|lacks) "([\w.[\]]+)"/.exec(line)?.[1];
          note(named?.split(/[.[\]]+/).filter(Boolean) ?? [], line.replace(/^The request /, ''));
        }
      }
      return undefined;
    }
  };

  const name = typeof given.agent === 'string' ? given.agent : undefined;
  const agent = await attempt(name && 'agent', () => findAgent(agents, name));
  const fields = Object.fromEntries(requestKeys.map((key) => [key, given[key]]));
  const request = await attempt(undefined, () => checkRequest(fields));
  if (agent && request) {
    const key = ['plan', 'template', 'inputs'].find((candidate) => candidate in request);
    // Whether there is a model is known only later, since a replay needs none.
    await attempt(key, () => precheckRequest(agent, request, 'Its plan', false));
  }
  const { value, problems } = read(caseSchema, given);
  if (Object(given.expect).effects === null) {
    const remedy = 'Write [] to expect no write, or remove the key to allow any.';
    note(['expect', 'effects'], `has nothing as "expect.effects". ${remedy}`);
  }
  for (const { path, text } of problems) note(path, text);
  if (!agent) return undefined;
  for await (const { path, text } of toolProblems(given, toolsWithin(agents, agent))) note(path, text);
  return value && { ...value, request: { ...request, agent: agent.definition.name } };
}

/** A misspelt name is refused, because its fault or check would never apply. The case may be malformed otherwise. */
async function* toolProblems(given: Record<string, unknown>, tools: Map<string, Tool>): AsyncGenerator<Problem> {
  for (const { path, name, args = {} } of toolsNamedIn(given)) {
    const tool = tools.get(name);
    if (!tool) {
      yield { path, text: `names the unknown tool ${quote(name)}.${suggest(name, [...tools.keys()])}` };
      continue;
    }
    if (path[0] === 'stubs' && tool.output) {
      const checked = await validate(tool.output, Object(given.stubs)[name], { decode: 'stored' });
      const problems = checked.ok ? undefined : asSentence(checked.problems.join('; '));
      if (problems) yield { path, text: `has a stub that does not fit the output of ${name}: ${problems}` };
    }
    if (Object.keys(args).length === 0) continue;
    const { properties, additionalProperties } = toJsonSchema(tool.input, 'input');
    if (!isObject(properties) || additionalProperties) continue;
    const known = Object.keys(properties);
    for (const unknown of Object.keys(args).filter((key) => !known.includes(key))) {
      const text = `names the argument ${quote(unknown)}, which ${name} lacks.${suggest(unknown, known)}`;
      yield { path: [...path.slice(0, -1), 'args', unknown], text };
    }
  }
}

function* toolsNamedIn(given: Record<string, unknown>): Generator<{ path: Path; name: string; args?: object }> {
  const objectOf = (value: unknown): Record<string, unknown> => (isObject(value) ? value : {});
  for (const key of ['stubs', 'approvals', 'resolutions']) {
    for (const name of Object.keys(objectOf(given[key]))) yield { path: [key, name], name };
  }
  const expected = ['called', 'notCalled', 'effects'].map((key) => ['expect', key]);
  for (const path of [['calls'], ['verdicts'], ['faults'], ...expected]) {
    const list = path.reduce((within: unknown, key) => objectOf(within)[key], given);
    for (const [index, item] of (Array.isArray(list) ? list : []).entries()) {
      const { tool: name = item, args, edit } = objectOf(item);
      if (isFilledText(name))
        yield { path: [...path, index, 'tool'], name, args: { ...objectOf(args), ...objectOf(edit) } };
    }
  }
}

function applyStandIns({ standIns, ...rest }: Record<string, unknown>): Record<string, unknown> {
  if (!isObject(standIns)) return { standIns, ...rest };
  const replaced = restoreWith(rest, ({ placeholder }) => {
    const value = standIns[placeholder];
    return value === undefined ? undefined : { value: String(value), isNumber: typeof value === 'number' };
  });
  return { standIns, ...replaced };
}

/** A case as its file has it, unchecked. */
interface RawCase {
  value: unknown;
  /** The file and line of a part of the case. */
  placeOf(path: is.Path): string;
}

interface CaseFile {
  entries: RawCase[];
  problems: string[];
}

const fileSchema = is.options({ defaults: is.object, cases: is.list }, 'cases');

async function readCaseFile(file: string): Promise<CaseFile> {
  try {
    const text = await readText(file);
    const read = /\.(jsonl|ndjson)$/i.test(file) ? readLines(file, text) : await readDocument(file, text);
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

async function readDocument(file: string, text: string): Promise<CaseFile> {
  const { value: written, offsetOf } = await parseFile(file, text).catch((error) => {
    if (!/^\s*\{.*\}[^\S\n]*\n\s*\{/.test(text)) throw error;
    throw new YnuoError(error.code, `${error.message} Name a file with one case a line .jsonl.`);
  });
  const value = written ?? [];
  const at = (offset: number): string => `${file}, line ${text.slice(0, offset).split('\n').length}`;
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
