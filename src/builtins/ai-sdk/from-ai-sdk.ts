import { YnuoError } from '../../core/errors.js';
import { describeValue } from '../../core/fields.js';
import { isObject, type Json } from '../../core/json.js';
import { quote } from '../../core/suggest.js';
import { checkTool } from '../../define/tools/define-tool.js';
import type { Tool, ToolContext, ToolSource } from '../../define/tools/tool.js';
import {
  checkNames,
  isTaken,
  optionProblems,
  optionsFor,
  type ToolSetOptions,
  toolSetOptions,
} from '../../define/tools/tool-set-options.js';
import { fromModelOutput } from './model-output.js';
import { toSchema } from './to-schema.js';

/** What Ynuo reads of a tool of the AI SDK. It is spelt out here so that Ynuo needs none of that SDK's packages. */
interface AiSdkTool {
  description?: string;
  title?: string;
  inputSchema: unknown;
  outputSchema?: unknown;
  inputExamples?: { input: unknown }[];
  needsApproval?: boolean | ((input: unknown, call: Call) => boolean | PromiseLike<boolean>);
  execute?(input: unknown, call: Call & { abortSignal: AbortSignal }): unknown;
  toModelOutput?(call: { toolCallId: string; input: unknown; output: unknown }): unknown;
}

interface Call {
  toolCallId: string;
  messages: never[];
  experimental_context: unknown;
}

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
  const problems = optionProblems(toolSetOptions, options);
  if (problems) throw new YnuoError('invalid_options', `Correct these options of fromAiSdk:\n${problems}`);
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
  const { description, title, inputSchema, outputSchema, inputExamples = [], toModelOutput } = given;
  const examples = inputExamples.map(({ input }) => `Example input: ${JSON.stringify(input)}`);
  const own = optionsFor(name, { tools: options.tools });
  const tool: Tool = {
    name: `${options.prefix ?? ''}${name}`,
    description: [description?.trim() || title?.trim() || name, ...examples].join('\n'),
    input: inputSchema ? toSchema(inputSchema) : { type: 'object', properties: {} },
    output: outputSchema && !toModelOutput ? toSchema(outputSchema) : undefined,
    effect: 'write',
    ...optionsFor(name, options),
    approval: own.approval ?? approvalOf(given, options.defaults?.approval),
    run: (input, context) => execute(given, input, context),
  };
  checkTool(tool);
  return tool;
}

/** A default for all tools adds to a tool's own rule, and never lifts it. */
function approvalOf(given: AiSdkTool, byDefault: Tool['approval']): Tool['approval'] {
  const { needsApproval } = given;
  if (!needsApproval) return byDefault;
  if (typeof needsApproval !== 'function' || byDefault === true) return true;
  return async (input, context) =>
    (await needsApproval.call(given, input, callOf(context))) || (byDefault ? byDefault(input, context) : false);
}

async function execute(given: AiSdkTool, input: unknown, context: ToolContext): Promise<unknown> {
  const returned = await given.execute?.(input, { ...callOf(context), abortSignal: context.signal });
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

/** A plan's step has no messages that led to it. */
function callOf({ requestId, context }: Pick<ToolContext, 'requestId' | 'context'>): Call {
  return { toolCallId: requestId, messages: [], experimental_context: context };
}
