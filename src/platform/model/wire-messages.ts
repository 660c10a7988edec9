// Puts a conversation into a form that the server takes, whichever models wrote its earlier turns.
import { isObject } from '../../core/json.js';
import { digestText } from '../digest.js';
import type { ModelConfig } from './config.js';
import type { Dialect } from './dialect.js';
import { type Family, familyOf } from './family.js';
import { filesIn } from './files.js';
import type { AssistantMessage, Message, ModelRequest } from './messages.js';
import { callFieldsKey, isStateKey, objectsIn } from './protocols/protocol.js';
import { parseJson } from './read-json.js';
import type { ToolNames } from './tool-names.js';
import { withWellFormedEscapes } from './well-formed.js';

interface Target {
  config: ModelConfig;
  dialect: Dialect;
  names: ToolNames;
  family?: Family;
  hasTools: boolean;
}

/** What Gemini takes in place of the signature of a call that it did not make. */
const unsignedCall = { extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } } };

export function toWireMessages(
  config: ModelConfig,
  request: ModelRequest,
  dialect: Dialect,
  names: ToolNames,
): Message[] {
  const target = { config, dialect, names, family: familyOf(config), hasTools: Boolean(request.tools?.length) };
  const messages: Message[] = [];
  let turn: { ids: Map<string, string>; isText: boolean } | undefined;
  for (const message of request.messages) {
    if (message.role === 'assistant') {
      const fitted = fitAssistant(message, target);
      const ids = new Map(message.toolCalls?.map(({ id }, at) => [id, fitted.toolCalls?.[at]?.id ?? id]));
      turn = { ids, isText: ids.size > 0 && showsCallsAsText(message, target) };
      messages.push(turn.isText ? withCallsAsText(fitted) : fitted);
    } else if (message.role === 'tool') {
      const content = message.content.trim() ? message.content : '(no output)';
      const callId = turn?.ids.get(message.callId) ?? message.callId;
      messages.push(
        turn?.isText ? { role: 'user', content: `Result:\n${content}` } : { role: 'tool', callId, content },
      );
    } else {
      // Mistral refuses a user's turn straight after a tool's.
      if (target.family === 'mistral' && messages.at(-1)?.role === 'tool') messages.push(noReply);
      const isLate = message.role === 'system' && messages.some(({ role }) => role !== 'system');
      messages.push(isLate ? { ...message, role: 'user' } : message);
    }
  }
  // Claude refuses to continue a turn of its own.
  if (messages.at(-1)?.role === 'assistant') messages.push({ role: 'user', content: 'Go on.' });
  return dialect.systemRole ? messages : withoutSystemRole(messages);
}

const noReply: AssistantMessage = { role: 'assistant', content: '(no reply)' };

function fitAssistant(message: AssistantMessage, target: Target): AssistantMessage {
  const isOwn = message.model === target.config.name;
  const idShape = target.family === 'mistral' ? /^[a-zA-Z0-9]{9}$/ : /^[\w-]{1,40}$/;
  const toolCalls = message.toolCalls?.map(({ id, name, arguments: args }) => ({
    id: isOwn || idShape.test(id) ? id : digestText(id).slice(0, 9),
    name: target.names.toWire(name),
    // Servers parse earlier calls, and refuse a conversation in which one is cut off.
    arguments: isObject(parseJson(args)) ? withWellFormedEscapes(args) : '{}',
  }));
  // They also refuse a turn with nothing in it.
  const content = message.content.trim() ? message.content : toolCalls?.length ? '' : noReply.content;
  const fitted = { ...message, content, toolCalls };
  return { ...fitted, provider: providerFields(fitted, target) };
}

function providerFields(
  message: AssistantMessage,
  { config, dialect, hasTools }: Target,
): AssistantMessage['provider'] {
  // One model's signatures mean nothing to another. Turns that release 0.1.0 stored name no model.
  const fields = (message.model ?? config.name) === config.name ? { ...message.provider } : {};
  const calls = message.toolCalls ?? [];
  if (dialect.needsReasoning && (hasTools || calls.length > 0)) fields.reasoning_content ||= ' ';
  if (
    dialect.needsSignatures &&
    calls.length > 0 &&
    !objectsIn(fields[callFieldsKey]).some((call) => call.extra_content)
  ) {
    fields[callFieldsKey] = calls.map(({ id }) => ({ id, ...unsignedCall }));
  }
  const isRefused = (key: string): boolean =>
    dialect.refusedFields.includes(key) || (isStateKey(key) && !dialect.state);
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !isRefused(key)));
}

function showsCallsAsText({ model }: AssistantMessage, { config, dialect, family, hasTools }: Target): boolean {
  // Anthropic and Bedrock refuse calls and results in a request that offers no tools.
  if (!hasTools && (config.provider || family === 'claude')) return true;
  return !dialect.callsWithoutThinking && (model !== config.name || !dialect.state);
}

function withCallsAsText({ content, toolCalls = [] }: AssistantMessage): AssistantMessage {
  const calls = toolCalls.map((call) => `I called ${call.name} with ${call.arguments}.`);
  return { role: 'assistant', content: [content, ...calls].filter(Boolean).join('\n') };
}

/** Also joins the user's turns in a row, since the same servers want roles to alternate. */
function withoutSystemRole(messages: Message[]): Message[] {
  const result: Message[] = [];
  for (const message of messages) {
    const last = result.at(-1);
    if (message.role !== 'system' && message.role !== 'user') result.push(message);
    else if (last?.role === 'user') {
      last.content += `\n\n${message.content}`;
      last.files = filesIn([last, message]);
    } else result.push({ ...message, role: 'user' });
  }
  return result;
}
