// An argument that has `sources` must equal a value that one of them gave, whoever chose it and whatever they had read.
import { YnuoError } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import { quote } from '../../../core/suggest.js';
import { areFound, argumentAt, type Demand, demandsOf, namesAll, type Sought } from '../../../define/tools/sources.js';
import type { Tool } from '../../../define/tools/tool.js';
import { toTypedJson } from '../../../platform/schemas/typed-json.js';
import type { TaskContext } from '../../../runtime/task-context.js';
import { earlierCalls, relatedRoots, withRealValues } from './earlier-calls.js';
import type { Passage } from './passage.js';

export async function sources(passage: Passage): Promise<undefined> {
  const { task, call, subjects } = passage;
  for (const { tool, stated, args } of subjects) {
    if (!tool.sources) continue;
    const { json: parsed } = toTypedJson(args);
    const values = demandsOn(task, tool).flatMap((demand) => soughtFor(demand, stated, parsed));
    const problem = whyNotFound(
      await givenValues(
        task,
        values.map(([demand]) => demand),
        call.requestId,
      ),
      values,
    );
    if (problem) throw new YnuoError('wrong_source', `${call.tool.name} was not called, because ${problem}`);
    passage.sourced = {
      found: [...(passage.sourced?.found ?? []), ...values.map(([{ argument }]) => argument)],
      isWhole: passage.sourced?.isWhole || namesAll(tool.sources, stated),
    };
  }
  return undefined;
}

function soughtFor(demand: Demand, stated: Json, parsed: Json): Sought[] {
  const [given, got] = [stated, parsed].map((args) => argumentAt(args, demand.argument));
  // What the schema fills in, such as a default currency, must agree with its source too.
  if (given === undefined) return got === undefined ? [] : [[demand, got]];
  return [typeof got === 'number' && given === String(got) ? [demand, given, got] : [demand, given]];
}

export function demandsOn({ runtime }: TaskContext, { sources = {} }: Tool): Demand[] {
  return demandsOf(
    sources,
    [...runtime.agents.values()].flatMap(({ tools }) => [...tools.keys()]),
  );
}

/** What the sources of these arguments have given so far. A sub-agent's own inputs are a model's words, and don't count. */
export async function givenValues(
  task: TaskContext,
  demands: Demand[],
  except?: string,
): Promise<Record<string, Json[]>> {
  const tools = new Set(demands.flatMap(({ paths }) => paths.map(([name = '']) => name)));
  const given = new Map([...tools].map((name): [string, Json[]] => [name, []]));
  given.get('context')?.push(task.record.context);
  for (const root of tools.has('inputs') ? await relatedRoots(task) : [])
    given.get('inputs')?.push(await withRealValues(task, root, root.inputs));
  if (tools.size > 0)
    for (const { tool, output } of await earlierCalls(task, { except, tools })) given.get(tool)?.push(output);
  return Object.fromEntries(given);
}

/** Words that follow "because". They name no value, which a model could be told that way. */
export function whyNotFound(given: Record<string, Json[]>, values: Sought[]): string | undefined {
  if (areFound(given, values)) return undefined;
  const stray = values.filter((one) => !areFound(given, [one])).map(([demand]) => demand);
  const remedy = 'Take each value from its source. If the source says otherwise than the request, say so and stop.';
  if (stray.length > 0) return `${stray.map(describeDemand).join(', and ')}. ${remedy}`;
  const names = values.map(([{ argument }]) => quote(argument)).join(', ');
  return `its arguments ${names} do not come from one and the same result. ${remedy}`;
}

export function describeDemand({ argument, written }: Demand): string {
  return `its argument ${quote(argument)} is no value that ${written.join(' or ')} gave in this task`;
}
