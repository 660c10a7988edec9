import type { WatchedPart } from '../client/index.js';

/** One task may take several messages. This gives what came after one of them, up to the next. */
export async function* partsFor(
  messageId: string,
  parts: AsyncIterable<WatchedPart>,
): AsyncGenerator<WatchedPart | { type: 'later_message' }> {
  let hasCome = true;
  // A draft from before the message is nearly always voided, so it is shown only if it goes on.
  let draft = '';
  for await (const part of parts) {
    if (part.type === 'text_reset') draft = '';
    if (part.type === 'task' && part.data.messageId !== undefined) hasCome = part.data.messageId === messageId;
    else if (part.type === 'message') {
      if (part.data.id === messageId) hasCome = true;
      else if (hasCome) yield { type: 'later_message' };
    } else if (part.type === 'text') {
      draft += part.text;
      if (!hasCome) continue;
      yield { ...part, text: draft };
      draft = '';
    } else if (hasCome) yield part;
  }
}
