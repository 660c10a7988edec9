import { type Attributes, SpanKind } from '@opentelemetry/api';
import type { ModelConfig } from '../../platform/model/config.js';
import { embed } from '../../platform/model/embeddings.js';
import { endpointOf } from '../../platform/model/endpoint.js';
import type { ModelRequest, Reply } from '../../platform/model/messages.js';
import type { TaskContext } from '../task-context.js';
import { failureOf, inSpan, messagesAttribute, type SpanResult, tracedTask } from '../tracing/spans.js';
import { costOf } from './budgets.js';

export interface ChatDetails {
  role: string;
  stepId?: string;
  /** Its messages must be masked. */
  request: ModelRequest;
  /** As the reply is masked for the store. Masking it in another way could add placeholders to the task. */
  maskReply(reply: Reply): Promise<Reply>;
}

/** The conventions' names of providers, by host. Any other server counts as the one whose protocol it speaks. */
const providers: [RegExp, string][] = [
  [/\.azure\.com$/, 'azure.ai.openai'],
  [/^api\.anthropic\.com$/, 'anthropic'],
  [/^generativelanguage\.googleapis\.com$/, 'gcp.gemini'],
  [/aiplatform\.googleapis\.com$/, 'gcp.vertex_ai'],
  [/^bedrock-.*\.(amazonaws\.com|api\.aws)$/, 'aws.bedrock'],
  [/^api\.deepseek\.com$/, 'deepseek'],
  [/^api\.groq\.com$/, 'groq'],
  [/^api\.mistral\.ai$/, 'mistral_ai'],
  [/^api\.perplexity\.ai$/, 'perplexity'],
  [/^api\.x\.ai$/, 'x_ai'],
];

/** The same for an AI SDK model, by the start of its `provider`. Any other goes by that name's first word. */
const aiSdkProviders: [RegExp, string][] = [
  [/^azure/, 'azure.ai.openai'],
  [/^(google\.?)?vertex/i, 'gcp.vertex_ai'],
  [/^google/, 'gcp.gemini'],
  [/^(amazon-)?bedrock/, 'aws.bedrock'],
  [/^mistral/, 'mistral_ai'],
  [/^xai/, 'x_ai'],
];

function serverAttributes(model: ModelConfig): Attributes {
  if (model.provider) {
    const { provider } = model.provider;
    const name = aiSdkProviders.find(([start]) => start.test(provider))?.[1] ?? provider.split('.')[0];
    return { 'gen_ai.provider.name': name };
  }
  try {
    const { hostname, port, protocol } = new URL(endpointOf(model).baseURL);
    return {
      'gen_ai.provider.name': providers.find(([host]) => host.test(hostname))?.[1] ?? 'openai',
      'server.address': hostname,
      'server.port': Number(port || (protocol === 'https:' ? 443 : 80)),
    };
  } catch {
    // The request fails for the same reason, and says so.
    return { 'gen_ai.provider.name': 'openai' };
  }
}

function modelSpan(
  operation: string,
  model: ModelConfig,
  attributes: Attributes,
): { name: string; kind: SpanKind; attributes: Attributes } {
  const common = { 'gen_ai.operation.name': operation, 'gen_ai.request.model': model.name, ...serverAttributes(model) };
  return { name: `${operation} ${model.name}`, kind: SpanKind.CLIENT, attributes: { ...common, ...attributes } };
}

/** One span for one request, so a retry and a fallback each have their own, and a recorded reply has none. */
export function traceChat(
  task: TaskContext,
  model: ModelConfig,
  { role, stepId, request, maskReply }: ChatDetails,
  complete: () => Promise<Reply>,
): Promise<Reply> {
  const start = () =>
    modelSpan('chat', model, {
      'gen_ai.request.temperature': model.temperature,
      'gen_ai.output.type': request.schema ? 'json' : undefined,
      'ynuo.model.role': role,
      'ynuo.step.id': stepId,
    });
  const input = (): Attributes => ({ 'gen_ai.input.messages': messagesAttribute(request.messages) });
  const end = (outcome: PromiseSettledResult<Reply>): SpanResult => {
    if (outcome.status === 'rejected')
      return { failure: failureOf(outcome.reason, task.signal), content: async () => input() };
    const { usage, cache, finishReason } = outcome.value;
    return {
      attributes: {
        'gen_ai.usage.input_tokens': usage.input,
        'gen_ai.usage.cache_read.input_tokens': cache?.read,
        'gen_ai.usage.cache_write.input_tokens': cache?.written,
        'gen_ai.usage.output_tokens': usage.output,
        'gen_ai.response.finish_reasons': finishReason ? [finishReason] : undefined,
        'gen_ai.usage.cost': costOf(model, outcome.value),
      },
      async content() {
        const { message } = await maskReply(outcome.value);
        return { ...input(), 'gen_ai.output.messages': messagesAttribute([message], finishReason ?? 'stop') };
      },
    };
  };
  return inSpan(task, { start, end }, complete);
}

/** As `embed`, with a span in the task that needs the vectors. */
export function tracedEmbed(model: ModelConfig, texts: string[], signal?: AbortSignal): Promise<Float32Array[]> {
  const task = tracedTask();
  const run = (): Promise<Float32Array[]> => embed(model, texts, signal);
  if (!task) return run();
  const start = () => modelSpan('embeddings', model, { 'ynuo.embeddings.texts': texts.length });
  const end = (outcome: PromiseSettledResult<Float32Array[]>): SpanResult =>
    outcome.status === 'rejected'
      ? { failure: failureOf(outcome.reason, task.signal) }
      : { attributes: { 'gen_ai.embeddings.dimension.count': outcome.value[0]?.length } };
  return inSpan(task, { start, end }, run);
}
