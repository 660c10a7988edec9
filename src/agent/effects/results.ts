import type { Value } from '../../core/contracts/values.js';
import { messageOf, type Reason } from '../../core/errors.js';
import { describeValue } from '../../core/fields.js';
import { isDeeperThan, type Json } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import type { Tool } from '../../define/tools/tool.js';
import { callToolOption } from '../../define/tools/tool-policy.js';
import { validate } from '../../platform/schemas/schema.js';
import type { TaskContext } from '../../runtime/task-context.js';

/** A result that is refused may still be kept, since undoing its write needs it. */
export interface Inspected {
  output: Json;
  reason?: Reason;
}

/** Checks what a tool returned against its `output` schema and its `check`. */
export async function inspectResult(tool: Tool, args: unknown, returned: unknown): Promise<Inspected> {
  const refuse = (code: string, problem: string, value: unknown): Inspected => ({
    output: asJson(value).output,
    reason: { code, message: `The result of ${tool.name} ${problem}` },
  });
  const valid = tool.output
    ? await validate(tool.output, returned, { decode: 'none' })
    : ({ ok: true, value: returned } as const);
  if (!valid.ok) return refuse('invalid_result', `does not fit its schema: ${valid.problems.join('; ')}`, returned);
  const { output, problem } = asJson(valid.value);
  if (problem) return refuse('invalid_result', problem, null);
  const checked = tool.check && (await runCheck(tool, valid.value, args).catch(messageOf));
  if (checked === false) return refuse('check_failed', 'failed its check.', output);
  return typeof checked === 'string' ? refuse('check_failed', `failed its check: ${checked}`, output) : { output };
}

function runCheck(tool: Tool, output: unknown, args: unknown): Promise<unknown> {
  return callToolOption(tool, 'check', async () => {
    const verdict = (await tool.check?.(output, args)) ?? true;
    // An answer such as { ok: false } must not let the result pass.
    if (typeof verdict === 'boolean' || typeof verdict === 'string') return verdict;
    throw new Error(`It returned ${describeValue(verdict)}, and must return true, false or a text.`);
  });
}

function asJson(value: unknown): { output: Json; problem?: string } {
  try {
    const text = JSON.stringify(value, refuseLosses) ?? 'null';
    const bytes = Buffer.byteLength(text);
    if (bytes <= ceilings.resultBytes) return withinNesting(JSON.parse(text));
    return {
      output: null,
      problem: `has ${bytes} bytes, over the limit of ${ceilings.resultBytes}. Return an address of the data instead.`,
    };
  } catch (error) {
    return {
      output: null,
      problem: `is not JSON: ${messageOf(error).split('\n')[0]}. Return plain objects, lists, text and numbers.`,
    };
  }
}

function withinNesting(output: Json): { output: Json; problem?: string } {
  if (!isDeeperThan(output, ceilings.resultNesting)) return { output };
  return { output: null, problem: `is nested more than ${ceilings.resultNesting} levels deep. Flatten it.` };
}

/** JSON would silently turn these into null or {}, and a later step would go on with that. */
function refuseLosses(_key: string, value: unknown): unknown {
  if (typeof value === 'number' && !Number.isFinite(value)) throw new Error(`it holds ${value}`);
  if (value instanceof Map || value instanceof Set) throw new Error(`it holds a ${value.constructor.name}`);
  return value;
}

export async function saveMasked(task: TaskContext, output: Json): Promise<Value> {
  return task.save(await task.redactor.mask(output));
}
