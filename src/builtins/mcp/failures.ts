import {
  InsufficientScopeError,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from '@modelcontextprotocol/client';
import { messageOf } from '../../core/errors.js';

/** The server has not taken the request, and may take it later. */
export class NotSent extends Error {}

const headerMismatch = -32020;
const refusals: number[] = [
  ProtocolErrorCode.ParseError,
  ProtocolErrorCode.InvalidRequest,
  ProtocolErrorCode.MethodNotFound,
  ProtocolErrorCode.InvalidParams,
  ProtocolErrorCode.MissingRequiredClientCapability,
  ProtocolErrorCode.UrlElicitationRequired,
  headerMismatch,
];
/** The official servers also say "invalid params" where a tool has run, and its result doesn't fit. */
const unfitResult =
  /Output validation error|structured content|Elicitation response|Invalid (tools\/call|task creation) result/i;
const neverConnected = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

/**
 * What an error says about a request. Only `unknown` may have run: `not_taken` may pass later, `refused` will not,
 * and `expired` needs a new session.
 */
export function failureKindOf(error: unknown): 'expired' | 'not_taken' | 'refused' | 'unknown' {
  if (error instanceof NotSent) return 'not_taken';
  if (error instanceof InsufficientScopeError) return 'refused';
  // It asked for input before it would run the call.
  if (error instanceof SdkError && error.code === SdkErrorCode.CapabilityNotSupported) return 'refused';
  if (error instanceof ProtocolError) {
    // The server has been replaced by one of another version.
    if (error.code === ProtocolErrorCode.UnsupportedProtocolVersion) return 'expired';
    return refusals.includes(error.code) && !unfitResult.test(error.message) ? 'refused' : 'unknown';
  }
  if (error instanceof SdkHttpError) {
    const { status } = error;
    // The specification says 404 for a session that has ended. The SDK's own examples answer 400.
    if (status === 404 || status === 400) return 'expired';
    if (status === 429 || status === 408) return 'not_taken';
    return status >= 300 && status < 500 ? 'refused' : 'unknown';
  }
  const cause = (error as { cause?: { code?: string; syscall?: string } } | undefined)?.cause;
  return neverConnected.includes(cause?.code ?? '') || cause?.syscall === 'connect' ? 'not_taken' : 'unknown';
}

/** Whether the text of an `isError` is what an official SDK says in place of running the tool. MCP has no field for that. */
export function refusesArguments(text: string, tool: string): boolean {
  // A server that calls another may pass on that one's refusal, after an effect of its own.
  const named = /Invalid arguments for tool (\S+):/.exec(text)?.[1] ?? tool;
  if (named !== tool || unfitResult.test(text)) return false;
  const ofPython = /^Error executing tool \S+: \d+ validation errors? for (\S+)Arguments\n/.exec(text)?.[1];
  return ofPython === tool || /^(MCP error -32602|Input validation error|Invalid arguments for tool \S+): /.test(text);
}

/** Whether a server is there, and only failed to follow the way in which a session was opened. */
export function isWrongOpening(error: unknown): boolean {
  if (error instanceof ProtocolError) return true;
  if (error instanceof SdkHttpError) return error.status === 500 || error.status === 501;
  if (!(error instanceof SdkError)) return false;
  // A server that can't be reached fails with fetch's TypeError.
  const isUnreadable = error.code === SdkErrorCode.EraNegotiationFailed && !(error.cause instanceof TypeError);
  return isUnreadable || error.code === SdkErrorCode.RequestTimeout;
}

/** The SDK leaves the status out of most of its messages. */
export function explain(error: unknown): string {
  if (!(error instanceof SdkHttpError)) return messageOf(error);
  return error.message.includes(`HTTP ${error.status}`) ? error.message : `${error.message} (HTTP ${error.status})`;
}
