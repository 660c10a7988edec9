// The built-in tools, which a turn handles without the workflow.
import type { ToolOffer } from '../../../platform/model/messages.js';
import { hasFailureNote } from './executor.js';

export type BuiltIn = 'read_result' | 'find_tools' | 'give_up';

const builtIns: Record<BuiltIn, Omit<ToolOffer, 'name'>> = {
  read_result: {
    description: 'Reads more of a result that was cut or summarised: a page from an offset, or the places with a text.',
    parameters: {
      type: 'object',
      properties: {
        handle: { type: 'string', description: "The result's handle" },
        offset: { type: 'integer', description: 'The character to start at' },
        search: { type: 'string', description: 'A word or exact phrase to find' },
      },
      required: ['handle'],
    },
  },
  find_tools: {
    description: 'Finds more tools. Use it when none of these can do what is needed.',
    parameters: {
      type: 'object',
      properties: { query: { type: 'string', description: 'What the tool should do' } },
      required: ['query'],
    },
  },
  give_up: {
    description: 'Ends the work as failed. Use it only after a call has failed, when no other can do what was asked.',
    parameters: {
      type: 'object',
      properties: { reason: { type: 'string', description: 'What could not be done, and why' } },
      required: ['reason'],
    },
  },
};

/** Whether the offer is of a built-in tool that has no use yet: nothing in the conversation was cut, or has failed. */
export function isIdle({ name, description }: Omit<ToolOffer, 'parameters'>, conversation: string): boolean {
  if (description === builtIns.read_result.description) return !conversation.includes(name);
  return description === builtIns.give_up.description && !hasFailureNote(conversation);
}

export function builtInOffer(builtIn: BuiltIn, name: string): ToolOffer {
  return { name, ...builtIns[builtIn] };
}
