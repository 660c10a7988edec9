import * as is from '../core/fields.js';
import { asSentence, isObject, type Json } from '../core/json.js';
import { quote, suggest } from '../core/suggest.js';
import type { LoadedAgent } from '../define/agents/load-agent.js';
import type { Tool } from '../define/tools/tool.js';
import { toJsonSchema, validate } from '../platform/schemas/schema.js';
import type { CallPattern, Case, Expectations, Fault } from './case.js';
import {
  caseFields,
  entryFields,
  expectFields,
  faultFields,
  listFields,
  resolutionRule,
  resultFields,
} from './case-fields.js';
import type { Path } from './case-file.js';

type Fields = Record<string, unknown>;

const formatPath = (path: Path): string =>
  path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`)).join('');

/** The tools of an agent and of everyone in its teams. */
export function toolsWithin(agents: Map<string, LoadedAgent>, { definition, tools }: LoadedAgent): Map<string, Tool> {
  const members = (definition.team ?? []).flatMap(({ name }) => agents.get(name) ?? []);
  return new Map([...members.flatMap((member) => [...toolsWithin(agents, member)]), ...tools]);
}

/** Reads all of a case but its request. A misspelt name is refused, because its fault or check would never apply. */
export class CaseReader {
  /** Each is the rest of a sentence about the case. */
  readonly problems: { path: Path; problem: string }[] = [];

  /** Without `tools`, as where the case names an unknown agent, their names go unchecked. */
  constructor(private readonly tools?: Map<string, Tool>) {}

  async read(given: Fields): Promise<Omit<Case, 'request'>> {
    const fields = this.object(given, caseFields, []);
    const stubs = this.byTool<Json>(fields, 'stubs', is.anything);
    for (const [name, result] of stubs) await this.checkStub(name, result);
    const expect = this.object(fields.expect ?? {}, expectFields, ['expect']);
    if (expect.result) expect.result = this.object(expect.result, resultFields, ['expect', 'result']);
    this.problems.push(...ineffectiveChecks((fields.expect ?? {}) as Fields));
    for (const [key, rules] of Object.entries(listFields)) {
      if (expect[key]) expect[key] = this.patterns(expect[key], () => rules, ['expect', key]);
    }
    return {
      name: String(fields.name ?? ''),
      stubs,
      calls: this.entries(fields, 'calls'),
      realReads: fields.realReads as boolean | undefined,
      attachments: this.entries(fields, 'attachments'),
      arrivals: this.entries(fields, 'arrivals'),
      verdicts: this.entries(fields, 'verdicts'),
      faults: this.patterns(fields.faults ?? [], ({ kind }) => faultFields(kind), ['faults']) as Fault[],
      answers: (fields.answers ?? []) as Json[],
      approvals: this.byTool(fields, 'approvals', is.flag),
      resolutions: this.byTool(fields, 'resolutions', resolutionRule),
      expect: expect as Expectations,
    };
  }

  /** The fields that are sound. An empty key counts as absent, unless null is a value that it takes. */
  private object(given: unknown, rules: is.Fields, path: Path): Fields {
    const prefix = path.length > 0 ? `${formatPath(path).slice(1)}.` : '';
    const present = Object.entries(given as Fields).filter(([key, value]) => value !== null || rules[key]?.test(null));
    const optional = Object.fromEntries(
      Object.entries(rules).map(([key, rule]) => [key, { ...rule, required: false }]),
    );
    const absent = Object.entries(rules).filter(([key]) => !present.some(([other]) => other === key));
    this.note(path, is.fieldProblems({}, Object.fromEntries(absent), prefix));
    return Object.fromEntries(
      present.filter(([key, value]) => this.note([...path, key], is.fieldProblems({ [key]: value }, optional, prefix))),
    );
  }

  private patterns(list: unknown, rulesFor: (given: Fields) => is.Fields, path: Path): CallPattern[] {
    return (list as unknown[]).map((item, index) => {
      const given = isObject(item) ? item : { tool: item };
      const pattern = this.object(given, rulesFor(given), [...path, index]) as unknown as CallPattern;
      const tool = pattern.tool === undefined ? undefined : this.tool(pattern.tool, [...path, index, 'tool']);
      if (tool) this.checkArguments(tool, Object.keys(pattern.args ?? {}), [...path, index, 'args']);
      return pattern;
    });
  }

  private entries<Entry>(within: Fields, key: keyof typeof entryFields, base: Path = []): Entry[] | undefined {
    const { oneOf, fields } = entryFields[key];
    return (within[key] as unknown[] | undefined)?.map((item, index) => {
      const path = [...base, key, index];
      const before = this.problems.length;
      const entry = isObject(item) ? this.object(item, fields, path) : {};
      if (this.problems.length === before && oneOf.filter((name) => name in entry).length !== 1) {
        this.note(path, [
          `needs exactly one of ${oneOf.map((name) => quote(name)).join(', ')} in "${formatPath(path).slice(1)}".`,
        ]);
      }
      const tool = typeof entry.tool === 'string' && this.tool(entry.tool, [...path, 'tool']);
      if (tool) this.checkArguments(tool, Object.keys({ ...(entry.args as Fields), ...(entry.edit as Fields) }), path);
      if (entry.attachments) entry.attachments = this.entries(entry, 'attachments', path);
      return entry as Entry;
    });
  }

  private byTool<Value>(fields: Fields, key: string, rule: is.Rule): Map<string, Value> {
    const given = (fields[key] ?? {}) as Fields;
    for (const name of Object.keys(given)) this.tool(name, [key, name]);
    const rules = Object.fromEntries(Object.keys(given).map((name) => [name, rule]));
    return new Map(Object.entries(this.object(given, rules, [key])) as [string, Value][]);
  }

  private tool(name: string, path: Path): Tool | undefined {
    if (!this.tools || this.tools.has(name)) return this.tools?.get(name);
    this.note(path, [`names the unknown tool ${quote(name)}.${suggest(name, [...this.tools.keys()])}`]);
    return undefined;
  }

  private checkArguments(tool: Tool, names: string[], path: Path): void {
    const { properties, additionalProperties } = toJsonSchema(tool.input, 'input');
    if (!isObject(properties) || additionalProperties) return;
    const known = Object.keys(properties);
    for (const name of names.filter((candidate) => !known.includes(candidate))) {
      this.note(
        [...path, name],
        [`names the argument ${quote(name)}, which ${tool.name} lacks.${suggest(name, known)}`],
      );
    }
  }

  private async checkStub(name: string, result: Json): Promise<void> {
    const schema = this.tools?.get(name)?.output;
    const checked = schema && (await validate(schema, result, { decode: 'stored' }));
    if (checked?.ok !== false) return;
    this.note(
      ['stubs', name],
      [`has a stub that does not fit the output of ${name}: ${asSentence(checked.problems.join('; '))}`],
    );
  }

  /** Records the problems, and returns true if there are none. */
  private note(path: Path, problems: string[]): boolean {
    this.problems.push(...problems.map((problem) => ({ path, problem })));
    return problems.length === 0;
  }
}

/** Finds expectations that are well formed but would not check what their author meant. */
function* ineffectiveChecks({ effects, result }: Record<string, unknown>): Generator<{ path: Path; problem: string }> {
  if (effects === null) {
    const problem = 'has nothing as "expect.effects". Write [] to expect no write, or remove the key to allow any.';
    yield { path: ['expect', 'effects'], problem };
  }
  if (!isObject(result)) return;
  const path = ['expect', 'result'];
  if (Object.entries(result).every(([key, value]) => value === null && key !== 'equals' && key !== 'includes')) {
    yield { path, problem: 'has no rule with a value in "expect.result". Give one, such as { contains: "42" }.' };
  }
  for (const key of ['matches', 'notMatches']) {
    for (const pattern of [result[key]].flat()) {
      const problem = typeof pattern === 'string' && patternProblem(pattern, `"expect.result.${key}"`);
      if (problem) yield { path: [...path, key], problem };
    }
  }
}

function patternProblem(pattern: string, key: string): string | undefined {
  if (pattern.includes('\b')) {
    return `has a backspace in ${key}, as which double quotes read \\b. Write \\\\b, or use single quotes in YAML.`;
  }
  if (!/^\/.+\/[gimsu]*$/s.test(pattern)) return undefined;
  return `has ${quote(pattern)} in ${key}. Leave out the slashes and flags or, to match a slash, start with [/].`;
}
