import { messageOf, type Reason } from '../../core/errors.js';
import { isDeeperThan } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { describeValue } from '../../core/suggest.js';
import type { Tool } from '../../define/tools/tool.js';
import { callToolOption } from '../../define/tools/tool-policy.js';
import { digest } from '../../platform/digest.js';
import { jsonBytes } from '../../platform/json-parts.js';
import { toJsonSchema, validate } from '../../platform/schemas/schema.js';
import { TooLarge, type TypedJson, type TypeName, toTypedJson } from '../../platform/schemas/typed-json.js';
import type { LedgerEntry } from '../../platform/store/effects/ledger.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { placeholdersHanded } from './arguments/pinned-arguments.js';
import { noteResultSize } from './result-budget.js';

/** A result's size is worked out only so far. */
const maxCounted = 2 * ceilings.resultBytes;

/** A result that is refused is still kept if it can be, since undoing its write needs it. */
export interface Inspected {
  output?: TypedJson;
  reason?: Reason;
}

/** Later steps get a result as JSON, where these would no longer be what the tool meant. Dates and BigInts become text. */
const refusedTypes: Partial<Record<TypeName, string>> = {
  Number: 'NaN or Infinity',
  Map: 'a Map',
  Set: 'a Set',
  Circle: 'a circular reference',
};

/** Checks what a tool returned against its `output` schema and its `check`. */
export async function inspectResult(
  tool: Tool,
  args: unknown,
  returned: unknown,
  { isParsed = false } = {},
): Promise<Inspected> {
  const valid =
    tool.output && !isParsed
      ? await validate(tool.output, returned, { decode: 'none' })
      : ({ ok: true, value: returned } as const);
  const { output, problem } = encode(tool, valid.ok ? valid.value : returned);
  const refuse = (code: string, why: string): Inspected => ({
    output,
    reason: { code, message: `The result of ${tool.name} ${why}` },
  });
  if (!valid.ok) return refuse('invalid_result', `does not fit its schema: ${valid.problems.join('; ')}`);
  if (problem) return refuse('invalid_result', problem);
  const checked = tool.check && (await runCheck(tool, valid.value, args).catch(messageOf));
  if (checked === false) return refuse('check_failed', 'failed its check.');
  return typeof checked === 'string' ? refuse('check_failed', `failed its check: ${checked}`) : { output };
}

const schemaDigests = new WeakMap<object, string>();

/** By it a replay knows whether a recorded result has been through today's schema. */
export function outputSchemaOf({ output }: Tool): string {
  if (!output) return '';
  if (!schemaDigests.has(output)) schemaDigests.set(output, digest(toJsonSchema(output, 'input')).slice(0, 8));
  return schemaDigests.get(output) as string;
}

function runCheck(tool: Tool, output: unknown, args: unknown): Promise<unknown> {
  return callToolOption(tool, 'check', async () => {
    const answer = (await tool.check?.(output, args)) ?? true;
    // A rule in JavaScript may be a count, such as `rows.length`.
    if (typeof answer === 'number') return Boolean(answer);
    // An answer such as { ok: false } must not let the result pass.
    if (typeof answer === 'boolean' || typeof answer === 'string') return answer;
    throw new Error(`It returned ${describeValue(answer)}, and must return true, false or a text.`);
  });
}

function encode(tool: Tool, value: unknown): { output?: TypedJson; problem?: string } {
  const notJson = (cause: string): string => `is not JSON: ${cause}. Return plain objects, lists, text and numbers.`;
  const tooLarge = (bytes: string): string =>
    `has ${bytes} bytes, over the limit of ${ceilings.resultBytes}. Return an address of the data instead.`;
  let output: TypedJson;
  let bytes: number;
  try {
    output = toTypedJson(value, maxCounted);
    bytes = jsonBytes(output.json);
  } catch (error) {
    if (!(error instanceof TooLarge)) return { problem: notJson(messageOf(error).split('\n')[0] as string) };
    noteResultSize(tool, maxCounted);
    return { problem: tooLarge(`more than ${maxCounted}`) };
  }
  noteResultSize(tool, bytes);
  if (bytes > ceilings.resultBytes) return { problem: tooLarge(String(bytes)) };
  if (isDeeperThan(output.json, ceilings.resultNesting))
    return { problem: `is nested more than ${ceilings.resultNesting} levels deep. Flatten it.` };
  const refused = output.types.find(([, type]) => type in refusedTypes);
  return { output, problem: refused && notJson(`it holds ${refusedTypes[refused[1]]}`) };
}

export async function saveOutput(
  task: TaskContext,
  { output }: Inspected,
  entry: LedgerEntry,
): Promise<Pick<LedgerEntry, 'output' | 'outputTypes' | 'outputLost'>> {
  if (!output) return { output: { inline: null }, outputLost: true };
  const { json, types } = await task.redactor.maskIncoming(output, {
    handed: await placeholdersHanded(task, entry),
    isSource: true,
  });
  return { output: await task.save(json), outputTypes: types.length > 0 ? await task.save(types) : undefined };
}
