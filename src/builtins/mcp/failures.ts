import { StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ErrorCode, McpError } from '@modelcontextprotocol/sdk/types.js';
import { messageOf } from '../../core/errors.js';

const refusals = [ErrorCode.ParseError, ErrorCode.InvalidRequest, ErrorCode.MethodNotFound, ErrorCode.InvalidParams];
const neverConnected = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

/**
 * What an error says about a request. Only `unknown` may have run: `not_taken` may pass later, `refused` will not,
 * and `expired` needs a new session.
 */
export function failureKindOf(error: unknown): 'expired' | 'not_taken' | 'refused' | 'unknown' {
  if (error instanceof McpError) return refusals.includes(error.code) ? 'refused' : 'unknown';
  if (error instanceof StreamableHTTPError) {
    const status = error.code ?? 0;
    // The specification says 404 for a session that has ended. The SDK's own examples answer 400.
    if (status === 404 || status === 400) return 'expired';
    if (status === 429 || status === 408) return 'not_taken';
    return status >= 300 && status < 500 ? 'refused' : 'unknown';
  }
  const cause = (error as { cause?: { code?: string } } | undefined)?.cause;
  return neverConnected.includes(cause?.code ?? '') ? 'not_taken' : 'unknown';
}

/** The SDK leaves the status out of its message. */
export function explain(error: unknown): string {
  if (error instanceof StreamableHTTPError) return `${error.message} (HTTP ${error.code})`;
  return messageOf(error);
}
