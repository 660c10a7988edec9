import type { Shortfall } from '../../core/events.js';
import { asText, clip, isDeeperThan, isObject, type JsonObject } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { parseExactJson } from '../../core/numerals.js';
import {
  type AssistantMessage,
  type ModelRequest,
  type Reply,
  type ToolCall,
  withUniqueIds,
} from '../../platform/model/messages.js';
import { parseFencedJson, readJson } from '../../platform/model/read-json.js';
import { readMarks } from '../answer/unmet-mark.js';
import type { CallFormat } from './context/exchange.js';

const callMarks = /^(<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\])|<\/tool_call>$/;

export type ParsedCall = { tool: string } & ({ args: JsonObject } | { problem: string });

/** A model's reply, classified. `message` is the form in which later requests repeat it. */
export type ParsedReply = { message: AssistantMessage; thought?: string } & (
  | { kind: 'calls'; calls: ParsedCall[] }
  | { kind: 'answer'; text: string; unmet: Shortfall[] }
  | { kind: 'unreadable'; problem: string }
);

interface ReplyContext {
  modelRequest: ModelRequest;
  offered: string[];
  /** Those that a model is reminded of when it names another. */
  suggested: string[];
  isRead(tool: string): boolean;
}

/** How often an unusable reply, or a refused answer, goes back to the model. */
export const maxRepairs = 2;
const maxCalls = 256;
const answerActions = /^(final[ _]?answer|final|finish|answer)$/i;

export function readReply(reply: Reply, format: CallFormat, context: ReplyContext): ParsedReply {
  const { message, text } = reply;
  const { offered } = context;
  const calls = message.toolCalls ?? [];
  if (calls.length > maxCalls) return unreadable(text, `It made ${calls.length} calls, and ${maxCalls} is the most.`);
  if (calls.length > 0 && offered.length === 0) return unreadable(text, 'There are no tools here. Answer in text.');
  if (calls.length > 0) return readCalls(message, text, context);
  if (reply.finishReason === 'length') return unreadable(text, 'It was cut off at the limit on output. Be more brief.');
  if (!text.trim()) return unreadable(text, 'It was empty.');
  if (format.kind === 'json') return readAction(reply, format.answer, context);
  return readText(reply, context);
}

/** A call written as text may be only a quotation, so it is made if it is a read and refused if it is a write. */
function readText({ text, message }: Reply, context: ReplyContext): ParsedReply {
  const { offered, isRead, modelRequest } = context;
  const written = writtenCalls(text, offered);
  if (written.length === 0 && !(offered.length > 0 && hasCallMarks(text))) return answerOf(text, message);
  if (written.length === 0 || written.length > maxCalls || !written.every(({ name }) => isRead(name))) {
    return unreadable(text, 'It wrote a tool call as text, which calls nothing. Use the format for function calls.');
  }
  return readCalls({ role: 'assistant', content: '', toolCalls: withUniqueIds(written, modelRequest) }, '', context);
}

function readAction({ text, message }: Reply, answer: string, context: ReplyContext): ParsedReply {
  const read = readJson(text);
  if (!read.ok || !isObject(read.value) || typeof read.value.action !== 'string') {
    return unreadable(text, 'It was not one JSON object with "thought", "action" and "action_input".');
  }
  const { action, action_input: input = null } = read.value;
  const thought = asText(read.value.thought ?? '');
  if (action === answer || (!context.offered.includes(action) && answerActions.test(action))) {
    const content = asText(input ?? '');
    if (!content.trim()) return unreadable(text, 'Its answer in "action_input" was empty.');
    return { ...answerOf(content, { ...message, content }), thought };
  }
  const toolCalls = [{ id: 'action', name: action, arguments: asText(input || {}) }];
  return readCalls({ ...message, content: thought, toolCalls }, thought, context);
}

function readCalls(message: AssistantMessage, thought: string, { offered, suggested }: ReplyContext): ParsedReply {
  const sent = message.toolCalls ?? [];
  const calls = sent.map(({ name, arguments: text }): ParsedCall => {
    if (offered.includes(name)) return { tool: name, ...readArguments(text) };
    return {
      tool: name,
      problem: `There is no tool "${clip(name, 100)}" here. The tools are: ${suggested.join(', ')}.`,
    };
  });
  // Later requests can only hold arguments that are JSON.
  const toolCalls = sent.map((call) => ('args' in readArguments(call.arguments) ? call : { ...call, arguments: '{}' }));
  return { kind: 'calls', calls, thought, message: { ...message, toolCalls } };
}

/** Arguments are never repaired: servers don't always report a cut, and `{"amount": 12` may have been 1250. */
function readArguments(text: string): { args: JsonObject } | { problem: string } {
  const args = parseExactJson(text);
  if (args === undefined) {
    return {
      problem: 'The arguments were cut off or are not valid JSON, so the tool was not called. Send them whole.',
    };
  }
  if (args !== null && !isObject(args)) return { problem: 'The arguments must be a JSON object.' };
  if (isDeeperThan(args, ceilings.nesting)) {
    return { problem: `The arguments are nested more than ${ceilings.nesting} deep.` };
  }
  return { args: (args ?? {}) as JsonObject };
}

export function answerOf(
  reply: string,
  message: AssistantMessage = { role: 'assistant', content: reply },
): ParsedReply {
  const { answer, unmet } = readMarks(reply);
  return { kind: 'answer', text: answer, unmet, message };
}

function unreadable(text: string, problem: string): ParsedReply {
  const content = clip(text.trim(), 500) || '(nothing)';
  return { kind: 'unreadable', problem, message: { role: 'assistant', content } };
}

/** Open models, and servers that don't parse their format, often give a tool call as the text of a reply. */
function hasCallMarks(reply: string): boolean {
  return callMarks.test(reply.trim());
}

/** The calls, with empty IDs, of a reply that is nothing but JSON for tools on offer. Prose that shows a call has none. */
function writtenCalls(reply: string, offered: string[]): ToolCall[] {
  const written = parseFencedJson(reply, { anyTag: true });
  const calls = [(isObject(written) && written.tool_calls) || written].flat().map((item) => {
    const call = isObject(item) && isObject(item.function) ? item.function : item;
    if (!isObject(call) || typeof call.name !== 'string' || !offered.includes(call.name)) return undefined;
    const args = call.arguments ?? call.parameters ?? call.args;
    return args === undefined ? undefined : { id: '', name: call.name, arguments: asText(args) };
  });
  return calls.every((call) => call !== undefined) ? calls : [];
}
