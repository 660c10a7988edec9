// An approver sees what a call's arguments parsed to, masked, and may send other arguments in their place.
import type { ExecutionActivities } from '../../../core/contracts/activities.js';
import type { Edit } from '../../../core/contracts/calls.js';
import { hasCode } from '../../../core/errors.js';
import { type FieldPath, valueAt } from '../../../core/field-paths.js';
import { canonicalJson, isObject, type Json } from '../../../core/json.js';
import { withWholeValue } from '../../../core/task.js';
import type { Tool } from '../../../define/tools/tool.js';
import { dropOptionalNulls } from '../../../platform/schemas/schema.js';
import { toTypedJson } from '../../../platform/schemas/typed-json.js';
import type { TaskContext } from '../../../runtime/task-context.js';
import { parseArguments, restoreAsPinned, withValueAt } from './pinned-arguments.js';

type Field = Json | undefined;

function isSame(a: Field, b: Field): boolean {
  return a === undefined || b === undefined ? a === b : canonicalJson(a) === canonicalJson(b);
}

/** The arguments to state after an edit. A value that was left as shown stays as stated, so it is not transformed twice. */
export async function applyEdit(task: TaskContext, stated: Json, { args, shown }: Edit): Promise<Json> {
  const [edited, seen] = await restoreAsPinned(task, shown, [await task.load(args), await task.load(shown.args)]);
  const merge = (now: Json, was: Field, given: Field): Json => {
    if (isObject(now) && isObject(was) && isObject(given)) {
      const inner = (outer: Json, key: string): Field => valueAt(outer, [key]);
      return Object.fromEntries(
        Object.entries(now).map(([key, value]) => [key, merge(value, inner(was, key), inner(given, key))]),
      );
    }
    if (given !== undefined && isSame(now, was)) return given;
    if (!Array.isArray(now) || !Array.isArray(was) || !Array.isArray(given) || was.length !== given.length) return now;
    return now.map((item, index) => merge(item, was[index], given[index]));
  };
  return merge(edited ?? null, seen, stated);
}

/** The paths at which `parsed` lacks or alters what `wanted` has. What it adds, such as a default, doesn't count. */
function alteredPaths(wanted: Json, parsed: Field): FieldPath[] {
  const areLists = Array.isArray(wanted) && Array.isArray(parsed) && wanted.length === parsed.length;
  if (!areLists && !(isObject(wanted) && isObject(parsed))) return isSame(wanted, parsed ?? null) ? [] : [[]];
  return Object.entries(wanted as Record<string, Json>).flatMap(([key, value]) =>
    alteredPaths(value, valueAt(parsed, [key])).map((path) => [key, ...path]),
  );
}

/**
 * Whether the tool would get the values that the approver gave, or only a tidied form of them, such as a trimmed text.
 * A schema that drops a field, or turns euros into cents, makes other values of them, which nobody has approved.
 */
export async function arrivesAsEdited(
  task: TaskContext,
  tool: Tool,
  { args }: Edit,
  { given, parsed }: { given: Json; parsed: unknown },
): Promise<boolean> {
  const { json } = toTypedJson(parsed);
  const [wanted = null, got] = await task.redactor.restore([await task.load(args), json]);
  const altered = alteredPaths(wanted, got);
  if (altered.some((path) => valueAt(json, path) === undefined)) return false;
  if (altered.length === 0) return true;
  const tidied = altered.reduce<unknown>((value, path) => withValueAt(value, path, json), given);
  const again = toTypedJson(await parseArguments(tool, tidied as Json).catch(() => null)).json;
  return altered.every((path) => isSame(valueAt(again, path), valueAt(json, path)));
}

/** Tells the approver of a mistake at once. What this can't judge, the call itself does, and then asks again. */
export async function checkEdit(
  task: TaskContext,
  { wait, args }: Parameters<ExecutionActivities['checkEdit']>[0],
): Promise<void> {
  const owner = wait.taskId === task.record.taskId ? task : await task.store.tasks.find(wait.taskId);
  const tool = task.runtime.agents.get(owner?.record.agent ?? '')?.tools.get(wait.tool);
  if (!tool) return;
  const parse = async (value: Json): Promise<unknown> =>
    parseArguments(tool, dropOptionalNulls(tool.input, await task.redactor.restore(value)));
  try {
    await parse(args);
  } catch (error) {
    const { args: shown = null } = await withWholeValue(wait, (ref) => task.store.artifacts.get(ref));
    // Where the schema refuses its own output, the values that were left as shown may be the cause.
    const takesShown = await parse(shown).then(
      () => true,
      () => false,
    );
    if (takesShown && hasCode(error, 'invalid_arguments')) throw error;
  }
}
