import { ToolError, YnuoError } from '../../core/errors.js';
import { asText, isObject, type Json } from '../../core/json.js';
import { describeValue, quote } from '../../core/suggest.js';
import { checkTool } from '../../define/tools/define-tool.js';
import type { Tool, ToolContext, ToolSource } from '../../define/tools/tool.js';
import { withDescriber } from '../../define/tools/tool-policy.js';
import {
  checkNames,
  isTaken,
  optionsFor,
  type ToolSetOptions,
  toolSetFields,
} from '../../define/tools/tool-set-options.js';
import * as is from '../../platform/options.js';
import { type Schema, validate } from '../../platform/schemas/schema.js';
import { toSchema } from './to-schema.js';

const failureTypes = ['error-text', 'error-json', 'execution-denied'];

/** What Ynuo reads of a tool of the AI SDK. It is spelt out here so that Ynuo needs none of that SDK's packages. */
interface AiSdkTool {
  description?: string | ((options: { context: unknown }) => string);
  title?: string;
  inputSchema: unknown;
  outputSchema?: unknown;
  contextSchema?: unknown;
  replay?: 'never' | 'safe';
  inputExamples?: { input: unknown }[];
  needsApproval?: boolean | ((input: unknown, call: Call) => boolean | PromiseLike<boolean>);
  execute?(input: unknown, call: Call & { abortSignal: AbortSignal }): unknown;
  toModelOutput?(call: { toolCallId: string; input: unknown; output: unknown }): unknown;
}

interface Call {
  toolCallId: string;
  messages: never[];
  context: unknown;
  /** Its name in version 6. */
  experimental_context: unknown;
}

type CallSource = Pick<ToolContext, 'requestId' | 'context'>;
type CallMaker = (source: CallSource) => Promise<Call>;

const approvalRemedy = 'Give each of its rules to fromAiSdk, as in { tools: { refund: { approval } } }.';

export type AiSdkOptions<Name extends string = string> = ToolSetOptions<Name>;

/** A record of AI SDK tools as Ynuo's, for an agent's `tools`. Each counts as a write unless `options` say otherwise. */
export function fromAiSdk<Tools extends Record<string, { inputSchema?: unknown }>>(
  tools: Tools,
  options: AiSdkOptions<keyof Tools & string> = {},
): Tool[] & ToolSource {
  if (!isObject(tools) || 'inputSchema' in tools) {
    const found = isObject(tools) ? 'one tool' : describeValue(tools);
    throw new YnuoError('invalid_tool', `fromAiSdk takes tools by name, as in fromAiSdk({ weather }), not ${found}.`);
  }
  if (isObject(options) && 'toolApproval' in options)
    throw new YnuoError('invalid_options', `fromAiSdk takes no "toolApproval". ${approvalRemedy}`);
  is.checkOptions('fromAiSdk', options, is.options(toolSetFields()));
  checkNames(options, Object.keys(tools), 'the record given to fromAiSdk');
  const list = Object.entries(tools)
    .filter(([name]) => isTaken(name, options))
    .map(([name, tool]) => toTool(name, tool as AiSdkTool, options));
  // The array is also a source, so it can be listed in `tools` without `...`, as `mcpTools` is.
  return Object.defineProperties(list, {
    name: { value: 'AI SDK' },
    load: { value: async () => list },
    close: { value: async () => {} },
  }) as Tool[] & ToolSource;
}

function toTool(name: string, given: AiSdkTool, options: AiSdkOptions): Tool {
  const refuse = (problem: string): YnuoError =>
    new YnuoError('invalid_tool', `The AI SDK tool ${quote(name)} ${problem}`);
  if (!isObject(given)) throw refuse(`is ${describeValue(given)}. Make it with the AI SDK's tool().`);
  if (typeof given.execute !== 'function')
    throw refuse(
      'has no "execute", so only a browser or a provider could run it. Give it one, or name it in "except".',
    );
  if ('parameters' in given && !given.inputSchema)
    throw refuse('has "parameters", as in version 4 of the SDK. Rename that to "inputSchema".');
  if ('toolApproval' in given) throw refuse(`has "toolApproval", which is no field of a tool. ${approvalRemedy}`);
  const { inputSchema, outputSchema, toModelOutput } = given;
  const contextSchema = given.contextSchema ? toSchema(given.contextSchema) : undefined;
  const callFor: CallMaker = (context) => toCall(name, contextSchema, context);
  const own = optionsFor(name, { tools: options.tools });
  const chosen = optionsFor(name, options);
  const tool: Tool = {
    name: `${options.prefix ?? ''}${name}`,
    description: describe(name, given, {}),
    input: inputSchema ? toSchema(inputSchema) : { type: 'object', properties: {} },
    output: outputSchema && !toModelOutput ? toSchema(outputSchema) : undefined,
    effect: 'write',
    ...chosen,
    delivery: own.delivery ?? deliveryOf(given, options.defaults?.delivery),
    approval: own.approval ?? approvalOf(given, callFor, options.defaults?.approval),
    run: async (input, context) => execute(given, input, await callFor(context), context),
  };
  checkTool(tool);
  const varies = typeof given.description === 'function' && chosen.description === undefined;
  return varies ? withDescriber(tool, (context) => describe(name, given, context)) : tool;
}

function describe(name: string, given: AiSdkTool, context: unknown): string {
  const { description, title, inputExamples = [] } = given;
  const examples = inputExamples.map(({ input }) => `Example input: ${JSON.stringify(input)}`);
  let text: string | undefined;
  try {
    const parsed = Object(given.contextSchema)['~standard']?.validate(context).value;
    text = (typeof description === 'function' ? description({ context: parsed ?? context }) : description)?.trim();
  } catch {
    // The function needs a field that this context lacks, as it does for the search index, which has no task.
  }
  return [text || title?.trim() || name, ...examples].join('\n');
}

/** A default for all tools never lifts a tool's own `replay: 'never'`. */
function deliveryOf({ replay }: AiSdkTool, byDefault: Tool['delivery']): Tool['delivery'] {
  if (replay === 'never') return 'at-most-once';
  return byDefault ?? (replay === 'safe' ? 'at-least-once' : 'at-most-once');
}

/** A default for all tools adds to a tool's own rule, and never lifts it. */
function approvalOf(given: AiSdkTool, callFor: CallMaker, byDefault: Tool['approval']): Tool['approval'] {
  const { needsApproval } = given;
  if (!needsApproval) return byDefault;
  if (typeof byDefault !== 'function' && (byDefault || typeof needsApproval !== 'function')) return byDefault || true;
  // The default comes first, since it may name approvers.
  return async (input, context) =>
    (byDefault && (await byDefault(input, context))) ||
    typeof needsApproval !== 'function' ||
    needsApproval.call(given, input, await callFor(context));
}

async function execute(given: AiSdkTool, input: unknown, call: Call, context: ToolContext): Promise<unknown> {
  const returned = await given.execute?.(input, { ...call, abortSignal: context.signal });
  const output =
    Symbol.asyncIterator in Object(returned) ? await lastOf(returned as AsyncIterable<unknown>, context) : returned;
  if (!given.toModelOutput) return output;
  return fromModelOutput(await given.toModelOutput({ toolCallId: context.requestId, input, output }), context);
}

/** Each value shows as progress, and the last is the result. */
async function lastOf(outputs: AsyncIterable<unknown>, context: ToolContext): Promise<unknown> {
  let last: unknown;
  for await (last of outputs) {
    context.signal.throwIfAborted();
    context.progress?.(last as Json);
  }
  return last;
}

/** The context is checked, since a rule that compares an amount with a missing limit would let any amount through. */
async function toCall(name: string, schema: Schema | undefined, { requestId, context }: CallSource): Promise<Call> {
  const checked = schema ? await validate(schema, context) : ({ ok: true, value: context } as const);
  if (!checked.ok) {
    const message = `The task's context does not fit the "contextSchema" of ${quote(name)}: ${checked.problems.join('; ')}. Correct the context.`;
    throw new ToolError(message, { retryable: false });
  }
  // A plan's step has no messages that led to it.
  return { toolCallId: requestId, messages: [], context: checked.value, experimental_context: checked.value };
}

/** What an AI SDK tool's `toModelOutput` returned, as a result. Throws where it says that the call failed. */
async function fromModelOutput(output: unknown, context: ToolContext): Promise<unknown> {
  if (!isObject(output)) return output;
  if (failureTypes.includes(String(output.type)))
    throw new ToolError(asText(output.value ?? output.reason ?? 'The tool refused the call.'), { retryable: false });
  if (output.type === 'text' || output.type === 'json') return output.value;
  if (output.type !== 'content' || !Array.isArray(output.value)) return output;
  const parts: Record<string, unknown>[] = output.value;
  if (parts.every(({ type }) => type === 'text')) return parts.map(({ text }) => text).join('\n');
  return Promise.all(parts.map((part) => withoutBinary(part, context)));
}

/** An image that can't be saved must not fail a call that has had its effect. */
async function withoutBinary(
  { data: given, ...part }: Record<string, unknown>,
  context: ToolContext,
): Promise<unknown> {
  // Version 7 tags a file's data as bytes, a text, an address or a provider's reference.
  const data = isObject(given) && given.type === 'data' ? given.data : given;
  const isBinary = typeof data === 'string' || data instanceof Uint8Array || data instanceof ArrayBuffer;
  if (!isBinary) return data === undefined ? part : { ...part, data };
  // It also takes a bare "image", whose kind the bytes then tell.
  const mediaType = String(part.mediaType).replace(/^image$/, 'image/*');
  const image =
    mediaType.startsWith('image/') && (await context.saveImage?.({ data, mediaType }).catch(() => undefined));
  return image || { ...part, omitted: `${Buffer.byteLength(data, 'base64')} bytes of binary data` };
}
