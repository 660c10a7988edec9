import { parseExactJson } from '../../../core/numerals.js';
import type { AiSdkLanguageModel } from '../config.js';
import { type AssistantMessage, partsOf, type UserMessage } from '../messages.js';
import { objectsIn, stateKeys, type WireRequest } from '../protocols/protocol.js';
import type { KeptPart } from './reader.js';

/** Each provider reads only the options under its own name. */
const cacheMark = {
  anthropic: { cacheControl: { type: 'ephemeral' } },
  bedrock: { cachePoint: { type: 'default' } },
};
const explicit = { promptCacheBreakpoint: { mode: 'explicit' } };
const breakpoint = { openai: explicit, azure: explicit };

interface PromptMessage {
  role: string;
  content: string | object[];
  providerOptions?: object;
}

export function toPrompt(request: WireRequest, model: AiSdkLanguageModel): PromptMessage[] {
  const { messages, cacheMarks } = request;
  const mark = request.takesBreakpoint ? breakpoint : cacheMark;
  const prompt: PromptMessage[] = [];
  const toolNames = new Map<string, string>();
  for (const [index, message] of messages.entries()) {
    const last = prompt.at(-1);
    if (message.role === 'system') prompt.push({ role: 'system', content: message.content });
    else if (message.role === 'user') prompt.push({ role: 'user', content: userParts(message, model) });
    else if (message.role === 'assistant') {
      for (const { id, name } of message.toolCalls ?? []) toolNames.set(id, name);
      prompt.push({ role: 'assistant', content: assistantParts(message) });
    } else {
      const { callId: toolCallId, content: value } = message;
      const toolName = toolNames.get(toolCallId);
      const result = { type: 'tool-result', toolCallId, toolName, output: { type: 'text', value } };
      // Gemini wants all results of one turn's calls in one message.
      if (last?.role === 'tool') last.content = [...objectsIn(last.content), result];
      else prompt.push({ role: 'tool', content: [result] });
    }
    if (cacheMarks.includes(index)) (prompt.at(-1) as PromptMessage).providerOptions = mark;
  }
  return prompt;
}

function userParts(message: UserMessage, { specificationVersion }: AiSdkLanguageModel): object[] {
  const isTagged = specificationVersion === 'v4';
  return partsOf(message, {
    text: (text) => ({ type: 'text', text }),
    file: ({ mediaType, data }, filename) => ({
      type: 'file',
      mediaType,
      filename,
      data: isTagged ? { type: 'data', data } : data,
    }),
  });
}

/** The parts in the order in which the model wrote them, each with the provider's own fields. */
function assistantParts({ content, toolCalls = [], provider }: AssistantMessage): object[] {
  const kept = objectsIn(provider?.[stateKeys.aiSdk]) as KeptPart[];
  const calls = toolCalls.map(({ id, name, arguments: args }) => ({
    type: 'tool-call',
    toolCallId: id,
    toolName: name,
    input: parseExactJson(args),
  }));
  // Masking may have changed the text, which then goes whole into the first of its parts.
  const isIntact = kept.reduce((sum, { length = 0 }) => sum + length, 0) === content.length;
  let text = content;
  const takeText = (length: number, providerOptions?: object): object[] => {
    const piece = text.slice(0, length);
    text = text.slice(length);
    // Anthropic and Bedrock refuse a blank text.
    return piece.trim() ? [{ type: 'text', text: piece, providerOptions }] : [];
  };
  const parts = kept.flatMap(({ length, ...part }): object[] => {
    const { type, providerOptions } = part;
    if (length !== undefined) return takeText(isIntact ? length : text.length, providerOptions);
    return type === 'tool-call' ? calls.splice(0, 1).map((call) => ({ ...call, providerOptions })) : [part];
  });
  return [...parts, ...takeText(text.length), ...calls];
}
