import type { FollowedPart } from '../client/stream-with-waits.js';

/** One task may take several messages. This gives what came after one of them, up to the next. */
export async function* partsFor(
  messageId: string,
  parts: AsyncIterable<FollowedPart>,
): AsyncGenerator<FollowedPart | { kind: 'later_message' }> {
  let hasCome = true;
  // A draft from before the message is nearly always voided, so it is shown only if it goes on.
  let draft = '';
  for await (const part of parts) {
    if (part.kind === 'text_reset') draft = '';
    if (part.kind === 'event' && part.event.type === 'task' && part.event.data?.messageId !== undefined) {
      hasCome = part.event.data.messageId === messageId;
    } else if (part.kind === 'event' && part.event.type === 'message') {
      if (part.event.data?.id === messageId) hasCome = true;
      else if (hasCome) yield { kind: 'later_message' };
    } else if (part.kind === 'text') {
      draft += part.text;
      if (!hasCome) continue;
      yield { kind: 'text', text: draft };
      draft = '';
    } else if (hasCome) yield part;
  }
}
