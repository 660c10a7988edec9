import { digest } from '../digest.js';
import type { ModelRequest, ToolCall } from './messages.js';

export function earlierCalls({ messages }: ModelRequest): ToolCall[] {
  return messages.flatMap((message) => (message.role === 'assistant' ? (message.toolCalls ?? []) : []));
}

/** Replaces each ID that is empty, or that the request or another of the calls has. */
export function withUniqueIds<Call extends ToolCall>(calls: Call[], request: ModelRequest): Call[] {
  const taken = new Set(['', ...earlierCalls(request).map((call) => call.id)]);
  return calls.map((call) => {
    let { id } = call;
    // Nine letters and digits, the only form that Mistral takes.
    while (taken.has(id)) id = digest(id, taken.size, call.name, call.arguments).slice(0, 9);
    taken.add(id);
    return { ...call, id };
  });
}
