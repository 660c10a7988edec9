import type { Json } from '../../../core/json.js';
import { fence } from '../../../platform/model/fence.js';
import type { AssistantMessage, Message } from '../../../platform/model/messages.js';
import { summaryNotice } from '../prompts/executor.js';
import { asAction, asObservation } from '../prompts/executor-protocol.js';
import { type Allowance, type Material, showMaterial } from './segments.js';

/** What came of one call. */
export interface Observation {
  handle: string;
  tool: string;
  arguments: string;
  /** The call was a write, and it happened. */
  wrote: boolean;
  /** The runtime's own words, such as why the call failed. */
  note?: string;
  /** Absent where the note says all. */
  result?: { text: string; summary: string };
}

/** One reply of the model with all that answered it. It stays in the context or leaves it as a whole. */
export interface Exchange {
  reply: AssistantMessage;
  /** The reply was meant as the step's answer. */
  answered: boolean;
  /** One for each of the reply's calls, in their order. */
  observations: Observation[];
  /** Why the reply was refused, and what reflection found. */
  feedback: string[];
}

/** Calls travel in the provider's own fields, or as JSON text in which `answer` is the action that ends the step. */
export type Protocol = { kind: 'native' } | { kind: 'json'; answer: string };

export function resultsOf({ observations }: Exchange): Material[] {
  return observations.flatMap(({ handle, result }) => (result ? [{ handle, text: result.text }] : []));
}

export function showWhole(exchange: Exchange, protocol: Protocol, allowance: Allowance): Message[] {
  return show(exchange, protocol, (handle, { text }) => showMaterial({ handle, text }, allowance));
}

export function showSummarised(exchange: Exchange, protocol: Protocol, reader?: string): Message[] {
  return show(exchange, protocol, (handle, { text, summary }) =>
    summary === text ? fence(handle, text) : `${fence(handle, summary)}\n${summaryNotice(handle, reader)}`,
  );
}

function show(
  { reply, answered, observations, feedback }: Exchange,
  protocol: Protocol,
  showResult: (handle: string, result: { text: string; summary: string }) => string,
): Message[] {
  const calls = reply.toolCalls ?? [];
  const seen = observations.map(({ handle, note, result }) =>
    [note, result && showResult(handle, result)].filter(Boolean).join('\n'),
  );
  if (protocol.kind === 'native') {
    const results = calls.map(({ id }, index): Message => ({ role: 'tool', callId: id, content: seen[index] ?? '' }));
    return [reply, ...results, ...fromUser(feedback)];
  }
  const actions = calls.map((call) => asAction(reply.content, call.name, JSON.parse(call.arguments) as Json));
  const content = answered ? asAction('', protocol.answer, reply.content) : actions.join('\n') || reply.content;
  return [
    { role: 'assistant', content, provider: reply.provider },
    ...fromUser([...seen.map(asObservation), ...feedback]),
  ];
}

function fromUser(paragraphs: string[]): Message[] {
  return paragraphs.length > 0 ? [{ role: 'user', content: paragraphs.join('\n\n') }] : [];
}
