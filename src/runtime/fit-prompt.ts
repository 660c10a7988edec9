import { hasCode } from '../core/errors.js';
import type { Role } from '../platform/model/config.js';
import { filesIn, tokensOfFiles } from '../platform/model/files.js';
import type { Message } from '../platform/model/messages.js';
import { countTokens } from '../platform/model/tokens.js';
import { type ModelCaller, windowFor } from './ask-model.js';
import { askStructured, type StructuredRequest } from './ask-structured.js';
import { type Prompt, renderPrompt, tokensAroundSection } from './render-prompt.js';
import type { TaskContext } from './task-context.js';

const maxShrinks = 3;
const minReplyTokens = 512;
/** A higher output cap is not sent: providers refuse one above their own limit, and the model stops by itself. */
const maxOutputCap = 8_192;

export interface FittedRequest {
  messages: Message[];
  maxOutputTokens?: number;
}

/** Sends a prompt fitted to the role's window, and a smaller one where the server still finds it too long. */
export async function withFittedPrompt<T>(
  task: TaskContext,
  { role, prompt, replyTokens }: { role: Role; prompt: Prompt; replyTokens: number },
  send: (request: FittedRequest) => Promise<T>,
): Promise<T> {
  const masked = await maskPrompt(task, prompt);
  const { window, reserve } = windowFor(task, role);
  // A reasoning model spends output tokens before it writes, so the cap grows with the window.
  const cap = Math.max(minReplyTokens, Math.min(reserve, Math.max(replyTokens, Math.floor(window / 8))));
  let tokens = window - reserve;
  for (let shrinks = 0; ; shrinks += 1) {
    const messages = renderPrompt(masked, tokens);
    try {
      return await send({ messages, maxOutputTokens: cap > maxOutputCap ? undefined : cap });
    } catch (error) {
      if (!hasCode(error, 'context_too_long') || shrinks === maxShrinks) throw error;
      const fixed = countTokens(prompt.system);
      tokens = fixed + Math.floor((contentTokens(messages) - fixed) / 2);
    }
  }
}

/** `askStructured` with a prompt that is fitted to the caller's window. */
export function askStructuredFitted<T>(
  task: TaskContext,
  caller: ModelCaller,
  { prompt, replyTokens, ...request }: Omit<StructuredRequest<T>, 'messages'> & { prompt: Prompt; replyTokens: number },
): Promise<T> {
  return withFittedPrompt(task, { role: caller.role, prompt, replyTokens }, (fitted) =>
    askStructured(task, caller, { ...request, ...fitted }),
  );
}

/** The tokens that `withFittedPrompt` would send first. */
export async function promptTokens(task: TaskContext, role: Role, prompt: Prompt): Promise<number> {
  const { window, reserve } = windowFor(task, role);
  const messages = renderPrompt(await maskPrompt(task, prompt), window - reserve);
  return contentTokens(messages) + tokensOfFiles(filesIn(messages), window - reserve);
}

/** The tokens that the prompt's sections may still grow by before any is cut. */
export async function promptRoom(task: TaskContext, role: Role, prompt: Prompt): Promise<number> {
  const { window, reserve } = windowFor(task, role);
  const left =
    window - reserve - (await promptTokens(task, role, prompt)) - prompt.sections.length * tokensAroundSection;
  // Texts count a little differently once they are joined.
  return Math.floor(left * 0.95);
}

function contentTokens(messages: Message[]): number {
  return messages.reduce((sum, message) => sum + countTokens(message.content), 0);
}

// Masked before anything is cut, because half a secret is no longer recognised as one.
async function maskPrompt(task: TaskContext, { system, sections }: Prompt): Promise<Prompt> {
  const values = await task.redactor.mask(sections.map((section) => section.value));
  return { system, sections: sections.map((section, index) => ({ ...section, value: values[index] })) };
}
