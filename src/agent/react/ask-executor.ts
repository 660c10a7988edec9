import { YnuoError } from '../../core/errors.js';
import { isModeStep } from '../../core/mode-plan.js';
import type { LoadedAgent } from '../../define/agents/load-agent.js';
import { type ModelConfig, windowOf } from '../../platform/model/config.js';
import type { Message, ModelRequest, ToolOffer } from '../../platform/model/messages.js';
import { askModel, modelFor } from '../../runtime/ask-model.js';
import { languageRule } from '../../runtime/language.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { Protocol } from './context/exchange.js';
import { type Fitted, fitContext, type StepContext } from './context/fit-context.js';
import { tokensOf, tokensOfMessages } from './context/measure.js';
import { mostRepairs } from './decide.js';
import { executorPrompt } from './prompts/executor.js';
import { protocolPrompt, protocolSchema } from './prompts/executor-protocol.js';
import { type Reading, readReply } from './read-reply.js';
import type { Desk } from './turn-context.js';

const mostCompressions = 4;
/** With less room than this, a step could not see a result. */
const leastRoom = 200;

/** The models that have refused native tool calls, so that only an agent's first step pays for finding out. */
const withoutTools = new WeakMap<LoadedAgent, Set<string>>();

/** Gets one reply, and learns on the way what the server takes: that is kept in the step's state. */
export async function askExecutor(desk: Desk): Promise<{ reading: Reading; fitted: Fitted }> {
  const { task, state, toolbox } = desk;
  const model = executorOf(task);
  const refusers = withoutTools.get(task.agent) ?? new Set();
  const modelKey = JSON.stringify([model.baseURL, model.name]);
  state.jsonProtocol ||= !toolbox.isEmpty && (model.toolCalls === 'json' || refusers.has(modelKey));
  const history = await desk.transcript.recent();

  for (let compressions = 0; ; ) {
    const protocol: Protocol = state.jsonProtocol
      ? { kind: 'json', answer: toolbox.nameOf('final_answer') }
      : { kind: 'native' };
    const reader = toolbox.isEmpty ? undefined : toolbox.nameOf('read_result');
    const fitted = fitToWindow(desk, { ...history, segments: desk.segments, protocol, reader }, windowOf(model));
    try {
      return { reading: await askUntilReadable(desk, fitted, protocol), fitted };
    } catch (error) {
      const code = error instanceof YnuoError ? error.code : undefined;
      const smaller = Math.floor(Math.min(fitted.flexibleTokens, state.maxRoom ?? Number.POSITIVE_INFINITY) / 2);
      if (code === 'tools_unsupported' && !state.jsonProtocol && !toolbox.isEmpty) {
        state.jsonProtocol = true;
        withoutTools.set(task.agent, refusers.add(modelKey));
      } else if (code === 'context_too_long' && compressions++ < mostCompressions && smaller >= leastRoom) {
        state.maxRoom = smaller;
      } else throw error;
    }
  }
}

function executorOf(task: TaskContext): ModelConfig {
  const model = modelFor(task, 'executor');
  if (model) return model;
  throw new YnuoError('no_model', "An instruction step needs a model. Set YNUO_MODEL, or the agent's `model`.");
}

function fitToWindow(desk: Desk, context: StepContext, window: number): Fitted {
  const usable = Math.floor(window * (1 - desk.task.record.limits.contextWindowReserve));
  const { messages, ...offered } = frameOf(desk, desk.toolbox.offers({ shortened: true }), context.protocol);
  // A schema counts too, since it goes into the prompt where the server can't enforce it.
  const frameTokens = tokensOfMessages(messages) + tokensOf(JSON.stringify(offered));
  const fitted = fitContext(context, usable - frameTokens, desk.state.maxRoom);
  if (frameTokens + fitted.tokens <= usable) return fitted;
  throw new YnuoError(
    'context_too_long',
    `The goal and instruction of step "${desk.request.step.id}" do not fit the model's window: they take at least ` +
      `${fitted.tokens} tokens, the agent's instructions and tools take ${frameTokens}, and ${usable} of ${window} ` +
      'may be used. Shorten them, pass long text as an input, or state a larger `window` for the model.',
  );
}

/** The request without the conversation. */
function frameOf({ task, request, form }: Desk, offers: ToolOffer[], protocol: Protocol): ModelRequest {
  const { instructions } = task.agent.definition;
  const prompt = executorPrompt({
    instructions,
    hasTools: offers.length > 0,
    inPlan: !isModeStep(request.step),
    language: languageRule(task.record.goal),
  });
  if (protocol.kind === 'native') {
    const messages: Message[] = [{ role: 'system', content: prompt }];
    if (offers.length > 0) return { messages, tools: offers };
    return form.schema?.type === 'object'
      ? { messages, schema: { name: 'answer', schema: form.schema } }
      : { messages };
  }
  return {
    messages: [{ role: 'system', content: `${prompt}\n\n${protocolPrompt(offers, protocol.answer)}` }],
    schema: { name: 'action', schema: protocolSchema(offers, protocol.answer, form.isJson) },
  };
}

async function askUntilReadable(desk: Desk, fitted: Fitted, protocol: Protocol): Promise<Reading> {
  const { task, request, stream, state, form } = desk;
  // A server can hold a reply to the answer's schema only where no tools are on offer.
  const isLastRepair = state.refusedAnswers === mostRepairs && protocol.kind === 'native';
  const offers = isLastRepair && form.schema?.type === 'object' ? [] : desk.toolbox.offers(fitted);
  const frame = frameOf(desk, offers, protocol);
  const streaming = stream &&
    protocol.kind === 'native' && { onText: (text: string) => stream.write(text), onRestart: () => stream.restart() };
  const modelRequest = { ...frame, messages: [...frame.messages, ...fitted.messages], ...streaming };
  const offered = offers.map(({ name }) => name);
  // What is on offer and not the agent's is built in, and changes nothing outside the step.
  const isRead = (name: string): boolean =>
    !task.agent.tools.has(name) || task.agent.tools.get(name)?.effect === 'read';
  const ask = async (position: string): Promise<Reading> => {
    const asking = { role: 'executor', position, stepId: request.step.id, purpose: 'turn' } as const;
    return readReply(await askModel(task, asking, modelRequest), protocol, { modelRequest, offered, isRead });
  };

  const reading = await ask(request.position);
  if (reading.kind !== 'unreadable') return reading;
  stream?.retract();
  return ask(`${request.position}:again`);
}
