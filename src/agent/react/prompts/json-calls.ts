// Tool calls written as JSON text, for servers without native tool calling.
import { isObject, type Json } from '../../../core/json.js';
import type { ToolOffer } from '../../../platform/model/messages.js';
import type { JsonSchema } from '../../../platform/schemas/schema.js';

export function jsonCallsPrompt(offers: ToolOffer[], answer: string): string {
  const tools = offers.map(
    ({ name, description, parameters }) => `- ${name}: ${description}\n  Arguments: ${JSON.stringify(parameters)}`,
  );
  return `Tools:
${tools.join('\n')}

Reply with exactly one JSON object. To call a tool, and then see its observation:
{"thought": "<one sentence>", "action": "<tool name>", "action_input": {<arguments>}}
To finish. Only "action_input" is shown to the user, so put the whole answer there:
{"thought": "I can answer now.", "action": "${answer}", "action_input": "<the whole answer>"}`;
}

export function asAction(thought: string, action: string, input: Json): string {
  return JSON.stringify({ thought, action, action_input: input });
}

export function asObservation(text: string): string {
  return `Observation:\n${text}`;
}

/** Ties each action to its own arguments, so that a server which enforces schemas stops a weak model mixing them. */
export function jsonCallsSchema(offers: ToolOffer[], answer: string, answerIsJson: boolean): JsonSchema {
  const variant = (action: string, input: JsonSchema): JsonSchema => ({
    type: 'object',
    properties: { thought: { type: 'string' }, action: { type: 'string', enum: [action] }, action_input: input },
    required: ['thought', 'action', 'action_input'],
    additionalProperties: false,
  });
  const calls = offers.map(({ name, parameters }) => variant(name, topLevelOf(parameters)));
  return { anyOf: [...calls, variant(answer, answerIsJson ? {} : { type: 'string', minLength: 1 })] };
}

/** Names and types alone: references break when nested, and grammar compilers refuse many patterns and formats. */
function topLevelOf({ properties, required }: JsonSchema): JsonSchema {
  if (!isObject(properties)) return { type: 'object' };
  const fields = Object.entries(properties).map(([name, field]) => [
    name,
    isObject(field) ? { type: field.type, enum: field.enum } : {},
  ]);
  return { type: 'object', properties: Object.fromEntries(fields), required };
}
