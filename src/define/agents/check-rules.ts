// A rule that names what doesn't exist, or that two tools state differently, would not do what it says.
import { toMilliseconds } from '../../core/durations.js';
import { YnuoError } from '../../core/errors.js';
import type { FieldPath } from '../../core/field-paths.js';
import { quote, suggest } from '../../core/suggest.js';
import { type Schema, toJsonSchema } from '../../platform/schemas/schema.js';
import { fieldNames, fieldShape, itemShape, type Shape, shapeOf } from '../../platform/schemas/schema-shape.js';
import { demandsOf, requestSources } from '../tools/sources.js';
import type { Tool } from '../tools/tool.js';
import type { Agent } from './agent.js';
import { unavailableSources } from './available-tools.js';
import { isToolSource, withTeams } from './define-agent.js';
import type { LoadedAgent } from './load-agent.js';

export function checkRules(agents: Map<string, LoadedAgent>): void {
  checkSharedCaps([...agents.values()]);
  const teams = [...agents.values()].map(({ definition }) => withTeams([definition]));
  for (const { definition, tools } of agents.values()) {
    // The calls of a whole task count as sources, whichever of its agents made them.
    const colleagues = [...new Set(teams.filter((team) => team.includes(definition)).flat())];
    const known = toolsOf(colleagues, agents);
    for (const tool of tools.values()) {
      const [problem] = sourceProblems(tool, known);
      if (problem) throw new YnuoError('invalid_tool', `The "sources" of the tool ${quote(tool.name)} ${problem}`);
    }
  }
}

/** They are not `complete` while a source is down, or belongs to an agent that this worker doesn't serve. */
function toolsOf(
  definitions: Agent[],
  agents: Map<string, LoadedAgent>,
): { tools: Map<string, Tool>; complete: boolean } {
  let complete = true;
  const tools = definitions.flatMap(({ name, tools: listed = [] }) => {
    const loaded = agents.get(name);
    complete &&= loaded ? unavailableSources(loaded).length === 0 : !listed.some(isToolSource);
    return loaded ? [...loaded.tools.values()] : listed.filter((tool): tool is Tool => !isToolSource(tool));
  });
  return { tools: new Map(tools.map((tool) => [tool.name, tool])), complete };
}

function* sourceProblems({ sources, input }: Tool, { tools, complete }: ReturnType<typeof toolsOf>): Generator<string> {
  for (const argument of Object.keys(sources ?? {})) {
    const hint =
      whyNoField(input, 'input', [argument]) === undefined
        ? undefined
        : whyNoField(input, 'input', argument.split('.'));
    if (hint !== undefined) yield `name the unknown argument ${quote(argument)}.${hint}`;
  }
  for (const { written, paths } of demandsOf(sources ?? {}, tools.keys()))
    for (const [index, [name = '', ...path]] of paths.entries()) {
      const { output } = tools.get(name) ?? {};
      if (complete && !tools.has(name) && !requestSources.includes(name))
        yield `name the unknown tool ${quote(name)}.${suggest(name, [...tools.keys(), ...requestSources])}`;
      const hint = output && whyNoField(output, 'output', path);
      if (hint !== undefined) yield `name ${quote(written[index] ?? '')}, which the tool's "output" lacks.${hint}`;
    }
}

/** Gives a hint, which may be empty, where the schema rules the path out. A source reaches into lists, and an argument doesn't. */
function whyNoField(schema: Schema, io: 'input' | 'output', path: FieldPath): string | undefined {
  let shape: Shape = shapeOf(toJsonSchema(schema, io));
  for (const key of path) {
    const forms = io === 'output' ? withItems(shape) : [shape];
    const inner = forms.map((form) => fieldShape(form, key)).find(Boolean);
    if (!inner) return suggest(key, forms.flatMap(fieldNames));
    shape = inner;
  }
  return undefined;
}

function withItems(shape: Shape, depth = 0): Shape[] {
  const items = depth < 3 ? itemShape(shape) : undefined;
  return items ? [shape, ...withItems(items, depth + 1)] : [shape];
}

function checkSharedCaps(agents: LoadedAgent[]): void {
  const stated = new Map<string, { terms: string; by: string }>();
  for (const { definition, tools } of agents)
    for (const { name: owner, caps = [] } of [definition, ...tools.values()])
      for (const cap of caps) {
        const { max, maxCost, maxTokens } = cap as Partial<Record<'max' | 'maxCost' | 'maxTokens', number>>;
        const terms = JSON.stringify([max, maxCost, maxTokens, cap.per && toMilliseconds(cap.per), Boolean(cap.by)]);
        const first = stated.get(cap.name) ?? { terms, by: owner };
        stated.set(cap.name, first);
        if (first.terms === terms) continue;
        throw new YnuoError(
          'invalid_agent',
          `${quote(first.by)} and ${quote(owner)} share the cap ${quote(cap.name)}, and differ in its maximum, its "per" or whether it has "by". Make these the same, or rename one.`,
        );
      }
}
