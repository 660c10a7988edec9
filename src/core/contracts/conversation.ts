import type { AttachmentRef } from '../attachments.js';
import type { SendRequest } from '../conversation.js';
import type { ForTask } from './common.js';

/** A user's message that reaches an open task. */
export interface IncomingMessage {
  id: string;
  text: string;
  untrusted?: boolean;
  fromUser?: boolean;
  attachments?: AttachmentRef[];
}

/** `update` names the update that sent it, whose sender is told whether the task took it. */
export type PendingMessage = IncomingMessage & { update?: string };

export interface ConversationActivities {
  /**
   * Stores a message. A task's messages are numbered from 1, and no write that was chosen without the latest can be
   * claimed. One that only answers a question gets no number, and nor does one that an earlier task took.
   * The `question` that it answers is stored before it.
   */
  saveMessage(
    input: ForTask & IncomingMessage & { isAnswerOnly: boolean; question?: { id: string; text: string } },
  ): Promise<{ number?: number; isRepeat?: boolean }>;
  /** Gives a message to the session's open task, or starts one. Only one may run for a session at a time. */
  routeMessage(input: SendRequest & { id: string }): Promise<{ taskId: string }>;
  /** Stores a piece of a file, as base64, for the request that `address` stands for. */
  uploadPiece(input: {
    address: string;
    principal?: string;
    sha256: string;
    offset: number;
    data: string;
  }): Promise<void>;
}
