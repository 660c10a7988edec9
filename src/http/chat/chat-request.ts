// Reads what `useChat` posts. The page's copy of the history is never believed, so most of it is left unread.
import { isObject } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { HttpError } from '../common/serving.js';

type Part = Record<string, unknown>;

type FileAttachment = { mediaType: string; name?: string } & ({ url: string } | { data: Uint8Array });

export interface UserMessage {
  id: string;
  text: string;
  attachments: FileAttachment[];
  /** The page holds an earlier message with this ID, which it may have edited. */
  replaces: boolean;
}

export interface ApprovalResponse {
  id: string;
  toolCallId: string;
  approved: boolean;
  reason?: string;
}

/** A reply in which the page has answered approvals. */
export interface PostedReply {
  id: string;
  approvals: ApprovalResponse[];
  /** The IDs of all the calls that it holds. */
  calls: string[];
}

type ChatRequest = { session: string } & ({ message: UserMessage } | { reply: PostedReply });

const maxIdChars = 200;
const maxApprovals = 100;
const maxReasonChars = 4_000;

export function readChatRequest(body: unknown): ChatRequest {
  if (!isObject(body) || !Array.isArray(body.messages)) throw malformed('The body must have "id" and "messages".');
  const session = readId(body.id, 'The chat\'s "id"');
  const { messageId, messages } = body;
  // An approval may be answered in a reply that is no longer the last message.
  const named = messages.find((one) => isObject(one) && one.role === 'assistant' && messageId && one.id === messageId);
  const message: unknown = (body.trigger !== 'regenerate-message' && named) || messages.at(-1);
  if (!isObject(message) || !Array.isArray(message.parts) || !message.parts.every(isObject))
    throw malformed('The last message must have a list of "parts".');
  if (message.role === 'user') {
    const id = readId(message.id, 'The message\'s "id"');
    const replaces = body.trigger === 'regenerate-message' || messageId === id;
    return { session, message: { id, replaces, ...readContent(message.parts) } };
  }
  const responses = message.parts.filter(({ state }) => state === 'approval-responded');
  if (message.role !== 'assistant' || responses.length === 0)
    throw malformed("The last message must be the user's, or a reply in which an approval is answered.");
  if (responses.length > maxApprovals) throw malformed(`A request can answer at most ${maxApprovals} approvals.`);
  const calls = message.parts.flatMap(({ toolCallId }) => (typeof toolCallId === 'string' ? [toolCallId] : []));
  return { session, reply: { id: String(message.id), approvals: responses.map(readApproval), calls } };
}

export function readId(value: unknown, what: string): string {
  if (typeof value === 'string' && value.trim() !== '' && value.length <= maxIdChars && !/[\p{Cc}\p{Cs}]/u.test(value))
    return value;
  throw malformed(`${what} must be text of 1 to ${maxIdChars} characters, with no control characters.`);
}

function readContent(parts: Part[]): Pick<UserMessage, 'text' | 'attachments'> {
  const texts = parts.filter(({ type }) => type === 'text').map(({ text }) => text);
  if (texts.some((text) => typeof text !== 'string')) throw malformed('A text part must have "text".');
  const attachments = parts.filter(({ type }) => type === 'file').map(readFile);
  const written = texts.join('\n');
  if (written.length > ceilings.goalChars)
    throw new HttpError(413, `A message can have at most ${ceilings.goalChars} characters.`);
  if (written.trim() !== '') return { text: written, attachments };
  if (attachments.length === 0) throw malformed('The message is empty.');
  return { text: `Attached: ${attachments.map(({ name, mediaType }) => name ?? mediaType).join(', ')}`, attachments };
}

function readFile({ mediaType, url, filename }: Part): FileAttachment {
  if (typeof mediaType !== 'string' || typeof url !== 'string')
    throw malformed('A file part must have "mediaType" and "url".');
  const file = { mediaType, ...(typeof filename === 'string' && filename !== '' && { name: filename }) };
  if (/^https?:\/\//i.test(url)) return { ...file, url };
  const head = url.match(/^data:[^,]*,/i)?.[0];
  if (!head) throw malformed('A file\'s "url" must begin with https:, http: or data:.');
  const content = url.slice(head.length);
  if (!/;base64,$/i.test(head)) return { ...file, data: percentDecode(content) };
  // Node would skip what isn't base64, and so pass on a damaged file.
  if (/[^A-Za-z0-9+/]/.test(content.replace(/={1,2}$/, ''))) throw malformed("A file's data is not base64.");
  return { ...file, data: Buffer.from(content, 'base64') };
}

function percentDecode(text: string): Uint8Array {
  const bytes = Buffer.from(text).toString('latin1');
  const byteOf = (_: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  return Buffer.from(bytes.replace(/%([0-9a-f]{2})/gi, byteOf), 'latin1');
}

function readApproval({ approval, toolCallId }: Part): ApprovalResponse {
  const { id, approved, reason } = isObject(approval) ? approval : ({} as Part);
  if (typeof approved !== 'boolean') throw malformed('An approval must have "approved" as true or false.');
  const why = reason ?? undefined;
  if (why !== undefined && (typeof why !== 'string' || why.length > maxReasonChars))
    throw malformed(`An approval's "reason" must be text of at most ${maxReasonChars} characters.`);
  return {
    id: readId(id, 'An approval\'s "id"'),
    toolCallId: readId(toolCallId, '"toolCallId"'),
    approved,
    reason: why,
  };
}

function malformed(problem: string): HttpError {
  return new HttpError(400, problem);
}
