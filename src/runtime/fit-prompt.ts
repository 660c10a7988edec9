import { hasCode } from '../core/errors.js';
import { type Role, windowOf } from '../platform/model/config.js';
import type { Message } from '../platform/model/messages.js';
import { countTokens } from '../platform/model/tokens.js';
import { modelFor } from './ask-model.js';
import { type Prompt, renderPrompt } from './render-prompt.js';
import type { TaskContext } from './task-context.js';

const maxShrinks = 3;
const smallestWindow = 8_192;
const leastReplyTokens = 512;
/** Providers refuse a cap above their own, and a model with room for more stops by itself. */
const highestCap = 8_192;

export interface FittedRequest {
  messages: Message[];
  maxOutputTokens?: number;
}

/** Sends a prompt fitted to the role's window, and a smaller one where the server still finds it too long. */
export async function consult<T>(
  task: TaskContext,
  { role, prompt, replyTokens }: { role: Role; prompt: Prompt; replyTokens: number },
  send: (request: FittedRequest) => Promise<T>,
): Promise<T> {
  const masked = await maskPrompt(task, prompt);
  const { window, reserve } = spaceOf(task, role);
  // A reasoning model spends output tokens before it writes, so the cap grows with the window.
  const cap = Math.max(leastReplyTokens, Math.min(reserve, Math.max(replyTokens, Math.floor(window / 8))));
  let tokens = window - reserve;
  for (let shrinks = 0; ; shrinks += 1) {
    const messages = renderPrompt(masked, tokens);
    try {
      return await send({ messages, maxOutputTokens: cap > highestCap ? undefined : cap });
    } catch (error) {
      if (!hasCode(error, 'context_too_long') || shrinks === maxShrinks) throw error;
      const fixed = countTokens(prompt.system);
      tokens = fixed + Math.floor((tokensOf(messages) - fixed) / 2);
    }
  }
}

/** The tokens that `consult` would send first. */
export async function promptTokens(task: TaskContext, role: Role, prompt: Prompt): Promise<number> {
  const { window, reserve } = spaceOf(task, role);
  return tokensOf(renderPrompt(await maskPrompt(task, prompt), window - reserve));
}

function spaceOf(task: TaskContext, role: Role): { window: number; reserve: number } {
  const model = modelFor(task, role);
  const window = model ? windowOf(model) : smallestWindow;
  return { window, reserve: Math.floor(window * task.record.limits.contextWindowReserve) };
}

function tokensOf(messages: Message[]): number {
  return messages.reduce((sum, message) => sum + countTokens(message.content), 0);
}

// Masked before anything is cut, because half a secret is no longer recognised as one.
async function maskPrompt(task: TaskContext, { system, sections }: Prompt): Promise<Prompt> {
  const values = await task.redactor.mask(sections.map((section) => section.value));
  return { system, sections: sections.map((section, index) => ({ ...section, value: values[index] })) };
}
