import { YnuoError } from '../../core/errors.js';
import { isModeStep } from '../../core/plans/plan.js';
import type { LoadedAgent } from '../../define/agents/load-agent.js';
import type { ModelConfig } from '../../platform/model/config.js';
import type { Message, ModelRequest, ToolOffer } from '../../platform/model/messages.js';
import { tokensOf } from '../../platform/model/tokens.js';
import { askModel, modelFor, windowFor } from '../../runtime/models/ask-model.js';
import { cutGap } from '../../runtime/prompts/read-in-parts.js';
import { languageRule } from '../../runtime/prompts/sections.js';
import { instructionsFor, type TaskContext } from '../../runtime/task-context.js';
import type { CallFormat } from './context/exchange.js';
import { type Conversation, type FittedContext, fitContext, tokensOfMessages } from './context/fit-context.js';
import { isMaterial, notesHandle, type StepNotes, takeNotes, withNotes } from './context/step-notes.js';
import { executorPrompt, jsonCallsPrompt, jsonCallsSchema } from './executor-prompt.js';
import { answerOf, maxRepairs, type ParsedReply, readReply } from './read-reply.js';
import type { TurnContext } from './turn-context.js';

const maxCompressions = 4;
/** With less room than this, a step could not see a result. */
const minRoom = 200;
/** Enough for a model's reasoning and for long arguments, and an end to a reply that has fallen into a loop. */
const maxReplyTokens = 16_384;

/** The models that have refused native tool calls, so that only an agent's first step pays for finding out. */
const modelsWithoutTools = new WeakMap<LoadedAgent, Set<string>>();

/** Gets one reply. If the server refuses native tools or the size, adapts and notes that in the step's state. */
export async function askExecutor(
  turn: TurnContext,
): Promise<{ parsed: ParsedReply; fitted: FittedContext; gaps: string[] }> {
  const { task, state, toolbox } = turn;
  const model = executorOf(task);
  const refusers = modelsWithoutTools.get(task.agent) ?? new Set();
  const modelKey = JSON.stringify([model.baseURL, model.name]);
  state.jsonProtocol ||= !toolbox.isEmpty && (model.toolCalls === 'json' || refusers.has(modelKey));
  const history = await turn.transcript.recent();
  let notes = state.notes ? await task.store.artifacts.get<StepNotes>(state.notes) : undefined;

  for (let compressions = 0; ; ) {
    const format: CallFormat = state.jsonProtocol
      ? { kind: 'json', answer: toolbox.nameOf('final_answer') }
      : { kind: 'native' };
    const reader = toolbox.isEmpty ? undefined : toolbox.nameOf('read_result');
    const segments = notes ? withNotes(turn.segments, notes) : turn.segments;
    const fitted = fitToWindow(turn, { ...history, segments, files: turn.files, format, reader });
    // After a server's refusal the stated window is wrong, and would be for the parts too.
    if (state.turns === 0 && !notes && state.maxRoom === undefined) {
      notes = await takeNotes(turn, fitted);
      if (notes) continue;
    }
    const isUnread = !reader && fitted.cut.some((block) => isMaterial(block) || block.handle === notesHandle);
    const gaps = [...(notes?.gaps ?? []), ...(isUnread ? [cutGap] : [])];
    try {
      return { parsed: await askUntilReadable(turn, fitted, format, model), fitted, gaps };
    } catch (error) {
      const code = error instanceof YnuoError ? error.code : undefined;
      if (code === 'model_refused' && notes?.refused && state.turns === 0)
        return { parsed: answerOf(notes.text), fitted, gaps };
      const smaller = Math.floor(Math.min(fitted.flexibleTokens, state.maxRoom ?? Number.POSITIVE_INFINITY) / 2);
      if (code === 'tools_unsupported' && !state.jsonProtocol && !toolbox.isEmpty) {
        state.jsonProtocol = true;
        modelsWithoutTools.set(task.agent, refusers.add(modelKey));
      } else if (code === 'context_too_long' && compressions++ < maxCompressions && smaller >= minRoom) {
        state.maxRoom = smaller;
        state.uncapped = true;
      } else if (code === 'context_too_long' && !state.uncapped) {
        state.uncapped = true;
      } else throw error;
    }
  }
}

/** A reply that was cut off may be longer at its second try. The model's own `maxOutputTokens` replaces both caps. */
function outputCaps({ task, state }: TurnContext, model: ModelConfig, promptTokens: number): number[] {
  if (model.maxOutputTokens !== undefined || state.uncapped) return [];
  const { window, reserve } = windowFor(task, 'executor');
  const first = Math.max(512, Math.min(maxReplyTokens, reserve));
  return [first, Math.max(first, Math.min(first * 4, Math.floor((window - promptTokens) * 0.9)))];
}

function executorOf(task: TaskContext): ModelConfig {
  const model = modelFor(task, 'executor');
  if (model) return model;
  throw new YnuoError('no_model', "An instruction step needs a model. Set YNUO_MODEL, or the agent's `model`.");
}

function fitToWindow(turn: TurnContext, conversation: Conversation): FittedContext {
  const { window, reserve } = windowFor(turn.task, 'executor');
  const usable = window - reserve;
  const { messages, ...offered } = baseRequest(turn, turn.toolbox.offers(), conversation.format);
  // A schema counts too, since it goes into the prompt where the server can't enforce it.
  const baseTokens = tokensOfMessages(messages) + tokensOf(JSON.stringify(offered));
  const fitted = fitContext(conversation, usable - baseTokens, turn.state.maxRoom);
  if (baseTokens + fitted.tokens <= usable) return fitted;
  throw new YnuoError(
    'context_too_long',
    `The goal and instruction of step "${turn.request.step.id}" do not fit the model's window: they take at least ` +
      `${fitted.tokens} tokens, the agent's instructions and tools take ${baseTokens}, and ${usable} of ${window} ` +
      'may be used. Shorten them, pass long text as an input, or state a larger `window` for the model.',
  );
}

/** The request without the conversation. */
function baseRequest(
  { task, request, answerSpec }: TurnContext,
  offers: ToolOffer[],
  format: CallFormat,
): ModelRequest {
  const prompt = executorPrompt({
    instructions: instructionsFor(task),
    hasTools: offers.length > 0,
    inPlan: !isModeStep(request.step),
    isAnswer: request.isAnswer,
    isJson: answerSpec.isJson,
    language: languageRule(task.record.goal),
  });
  if (format.kind === 'native') {
    const messages: Message[] = [{ role: 'system', content: prompt }];
    if (offers.length > 0) return { messages, tools: offers };
    return answerSpec.schema?.type === 'object'
      ? { messages, schema: { name: 'answer', schema: answerSpec.schema } }
      : { messages };
  }
  return {
    messages: [{ role: 'system', content: `${prompt}\n\n${jsonCallsPrompt(offers, format.answer)}` }],
    schema: { name: 'action', schema: jsonCallsSchema(offers, format.answer, answerSpec.isJson) },
  };
}

async function askUntilReadable(
  turn: TurnContext,
  fitted: FittedContext,
  format: CallFormat,
  model: ModelConfig,
): Promise<ParsedReply> {
  const { task, request, stream, state, answerSpec } = turn;
  // A server can hold a reply to the answer's schema only where no tools are on offer.
  const isLastRepair = state.refusedAnswers === maxRepairs && format.kind === 'native';
  const offers = isLastRepair && answerSpec.schema?.type === 'object' ? [] : turn.toolbox.offers();
  const base = baseRequest(turn, offers, format);
  const options = format.kind === 'native' ? { stream } : {};
  const modelRequest = { ...base, messages: [...base.messages, ...fitted.messages] };
  const offered = offers.map(({ name }) => name);
  // What is on offer and not the agent's is built in, and changes nothing outside the step.
  const isRead = (name: string): boolean =>
    !task.agent.tools.has(name) || task.agent.tools.get(name)?.effect === 'read';
  const suggested = offered.filter((name) => task.agent.tools.has(name) || name === turn.toolbox.nameOf('find_tools'));
  const [cap, secondCap] = outputCaps(turn, model, fitted.tokens + tokensOf(JSON.stringify(base)));
  let wasCutOff = false;
  const ask = async (position: string, maxOutputTokens?: number): Promise<ParsedReply> => {
    const caller = { role: 'executor', position, stepId: request.step.id, purpose: 'turn' } as const;
    const reply = await askModel(task, caller, { ...modelRequest, maxOutputTokens }, options);
    wasCutOff = reply.finishReason === 'length';
    return readReply(reply, format, { modelRequest, offered, suggested, isRead });
  };

  const parsed = await ask(request.position, cap);
  if (parsed.kind !== 'unreadable') return parsed;
  await stream?.restart();
  return ask(`${request.position}:again`, wasCutOff ? secondCap : cap);
}
