import type { ReflectRequest } from '../../core/contracts/model-activities.js';
import { canonicalJson, type Json } from '../../core/json.js';
import { suggest } from '../../core/suggest.js';
import { tryResolve } from '../../platform/expressions/resolve.js';
import { cutMark } from '../../platform/model/shorten.js';
import { dropOptionalNulls, validate } from '../../platform/schemas/schema.js';
import { parseObject } from '../../runtime/reply-fields.js';
import type { TaskContext } from '../../runtime/task-context.js';

export interface ResolvedCall {
  tool: string;
  args: Json;
}

export async function failedCallOf(task: TaskContext, input: ReflectRequest): Promise<ResolvedCall | undefined> {
  const { call } = input;
  if (call?.args) return { tool: call.tool, args: await task.load(call.args) };
  const own = await plannedCallOf(task, input);
  return own && { ...own, tool: call?.tool ?? own.tool };
}

/** The call that reflection proposes in place of the failed one, or what is wrong with it. */
export async function checkProposal(
  task: TaskContext,
  input: ReflectRequest,
  proposal: { tool: string; args: string },
): Promise<ResolvedCall | string[]> {
  const failed = await failedCallOf(task, input);
  const name = proposal.tool || (failed?.tool ?? '');
  const others = input.depth === 'process' ? task.offeredTools(input.background.droppedTools) : [];
  const usable = [...others.map((tool) => tool.name), ...(failed ? [failed.tool] : [])];
  const tool = task.agent.tools.get(name);
  if (!tool || !usable.includes(name)) return [`The tool "${name}" cannot be used here.${suggest(name, usable)}`];

  const written = parseObject(proposal.args);
  if (!written) return ['"args" must hold a JSON object, written as text.'];
  if (proposal.args.includes(cutMark)) return ['"args" holds a value that was cut. Use its {{reference}}, or replan.'];
  const resolved = tryResolve(written, await task.stepBindings(input));
  if ('problem' in resolved) return [resolved.problem];
  const args = dropOptionalNulls(tool.input, resolved.value);
  // The model saw placeholders, which may fit neither the schema nor the values that they stand for.
  const real = await task.redactor.restore(args);
  const checked = await validate(tool.input, real);
  if (!checked.ok) return checked.problems;

  const isRejection = input.trouble.code === 'rejected';
  for (const earlier of [failed, await plannedCallOf(task, input)]) {
    if (!earlier || (earlier.tool !== name && !isRejection)) continue;
    const earlierArgs = dropOptionalNulls(tool.input, await task.redactor.restore(earlier.args));
    if (canonicalJson(earlierArgs) === canonicalJson(real)) {
      return [`These arguments were ${isRejection ? 'rejected' : 'tried'} already. Change them, or do not retry.`];
    }
  }
  return { tool: name, args };
}

async function plannedCallOf(task: TaskContext, input: ReflectRequest): Promise<ResolvedCall | undefined> {
  const { step } = input;
  if (!('tool' in step)) return undefined;
  const resolved = tryResolve(step.args ?? {}, await task.stepBindings(input));
  return { tool: step.tool, args: 'value' in resolved ? resolved.value : (step.args ?? {}) };
}
