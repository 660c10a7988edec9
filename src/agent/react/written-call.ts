// Open models, and servers that don't parse their format, often give a tool call as the text of a reply.
import { asText, isObject } from '../../core/json.js';
import type { ToolCall } from '../../platform/model/messages.js';
import { parseFencedJson } from '../../platform/model/read-json.js';

const callMarks = /^(<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\])|<\/tool_call>$/;

export function hasCallMarks(reply: string): boolean {
  return callMarks.test(reply.trim());
}

/** The calls, with empty IDs, of a reply that is nothing but JSON for tools on offer. Prose that shows a call has none. */
export function writtenCalls(reply: string, offered: string[]): ToolCall[] {
  const written = parseFencedJson(reply, { anyTag: true });
  const calls = [(isObject(written) && written.tool_calls) || written].flat().map((item) => {
    const call = isObject(item) && isObject(item.function) ? item.function : item;
    if (!isObject(call) || typeof call.name !== 'string' || !offered.includes(call.name)) return undefined;
    const args = call.arguments ?? call.parameters ?? call.args;
    return args === undefined ? undefined : { id: '', name: call.name, arguments: asText(args) };
  });
  return calls.every((call) => call !== undefined) ? calls : [];
}
