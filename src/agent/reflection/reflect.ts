import { z } from 'zod';
import type { Reflection, ReflectRequest } from '../../core/contracts/model-activities.js';
import { hasCode } from '../../core/errors.js';
import { asText, canonicalJson, clip, type Json } from '../../core/json.js';
import { suggest } from '../../core/suggest.js';
import { tryResolve } from '../../platform/expressions/resolve.js';
import { cutMark } from '../../platform/model/tokens.js';
import { dropOptionalNulls, validate } from '../../platform/schemas/schema.js';
import { logDecision } from '../../runtime/log-decision.js';
import { modelFor } from '../../runtime/models/ask-model.js';
import {
  objectFrom,
  parseObject,
  rationaleFrom,
  sentence,
  sentenceFrom,
  textFrom,
} from '../../runtime/models/ask-structured.js';
import { askStructuredFitted } from '../../runtime/prompts/fit-prompt.js';
import type { TaskContext } from '../../runtime/task-context.js';
import {
  actionsFor,
  failedCallOf,
  plannedCallOf,
  type ReflectorAction,
  type ResolvedCall,
  reflectionPrompt,
} from './reflection-prompt.js';

const planFaultCodes = ['bad_reference', 'unknown_tool', 'permission_denied', 'repeated_write'];
const allActions = ['retry', 'replan', 'ask', 'give_up'] as const;
const defaultImpact = 'The step has no usable result.';

const reflection = z.object({
  reason: sentence,
  impact: sentence,
  fix: sentence,
  action: z.enum(allActions),
  tool: z.string(),
  args: z.string(),
  question: sentence,
  confidence: z.number(),
});

type Reply = z.infer<typeof reflection>;

export async function reflect(task: TaskContext, input: ReflectRequest): Promise<Reflection> {
  const { step, trouble, position } = input;
  const actions = actionsFor(input);
  if (planFaultCodes.includes(trouble.code)) return replanByRule(task, input, 'No other call can repair this.');
  if (actions.length === 1) return replanByRule(task, input, 'The write has happened, and must not be made again.');
  if (!modelFor(task, 'reflector')) return replanByRule(task, input, 'No model is set that could repair the step.');
  const reply = await askForReflection(task, input, actions);
  if (!reply) return replanByRule(task, input, 'The model proposed nothing usable.');

  const { action, reason, confidence, question } = reply;
  const proposal = action === 'retry' && 'tool' in step ? await checkProposal(task, input, reply) : undefined;
  const call = proposal && !Array.isArray(proposal) ? await task.redactor.mask(proposal) : undefined;
  const tried = call && `${call.tool} ${clip(asText(call.args), 200)}`;
  const details = {
    trouble: trouble.code,
    ...(call && { tool: call.tool, args: call.args }),
    ...(action === 'ask' && { question }),
  };
  const decided = { role: 'reflector', by: 'model', action, reason, confidence, input: details } as const;
  const place = { position, stepId: step.id, item: input.item };
  await logDecision(task, place, { ...decided, observation: trouble.message });

  // The call is named in the fix, so that the next reflection does not propose it again.
  const fix = [reply.fix || reason, tried && `(${tried})`].filter(Boolean).join(' ');
  const deviation = { stepId: step.id, cause: reason, impact: reply.impact || defaultImpact, fix };
  if (action === 'ask') return { action, question, deviation };
  if (!proposal || Array.isArray(proposal)) return { action, deviation };
  return { action: 'retry', call: { tool: proposal.tool, args: await task.save(proposal.args) }, deviation };
}

async function replanByRule(task: TaskContext, input: ReflectRequest, why: string): Promise<Reflection> {
  const { step, trouble, position } = input;
  const cause = clip(trouble.message, 400);
  const decided = {
    role: 'reflector',
    by: 'rule',
    action: 'replan',
    input: { trouble: trouble.code },
    observation: trouble.message,
    reason: why,
    confidence: 1,
  } as const;
  await logDecision(task, { position, stepId: step.id, item: input.item }, decided);
  const deviation = { stepId: step.id, cause, impact: defaultImpact, fix: `Revise the plan. ${why}` };
  return { action: 'replan', deviation };
}

async function askForReflection(
  task: TaskContext,
  input: ReflectRequest,
  actions: ReflectorAction[],
): Promise<Reply | undefined> {
  const { step, position } = input;
  const check = async (reply: Reply): Promise<string[]> => {
    if (reply.action === 'ask') return reply.question ? [] : ['"question" must say what to ask.'];
    const proposal = reply.action === 'retry' && 'tool' in step ? await checkProposal(task, input, reply) : [];
    return Array.isArray(proposal) ? proposal : [];
  };
  const prompt = await reflectionPrompt(task, input);
  try {
    return await askStructuredFitted(
      task,
      { role: 'reflector', position, stepId: step.id, purpose: 'reflection' },
      {
        prompt,
        replyTokens: 1_000,
        name: 'reflection',
        schema: reflection.extend({ action: z.enum(actions) }),
        prepare: (raw) => prepare(raw, input, actions),
        check,
        repairs: 1,
      },
    );
  } catch (error) {
    if (hasCode(error, 'unusable_reply')) return undefined;
    throw error;
  }
}

function prepare(raw: Json, { trouble }: ReflectRequest, actions: ReflectorAction[]): Json {
  const reply = objectFrom(raw);
  const action = allActions.find((known) => known === reply.action);
  return {
    impact: sentenceFrom(reply.impact),
    fix: sentenceFrom(reply.fix),
    // An action that is not allowed here becomes a replan.
    action: action ? (actions.includes(action) ? action : 'replan') : null,
    tool: textFrom(reply.tool),
    args: textFrom(reply.args),
    question: sentenceFrom(reply.question),
    ...rationaleFrom({ ...reply, reason: reply.reason || reply.cause || trouble.message }),
  };
}

/** The call that reflection proposes in place of the failed one, or what is wrong with it. */
async function checkProposal(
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
