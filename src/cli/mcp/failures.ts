import type { ServerContext } from '@modelcontextprotocol/server';
import { messageOf, type Reason, YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { scrub } from '../../platform/redaction/scrub.js';
import { note } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';

export function logError(error: unknown): void {
  note(`error: ${clip(oneLine(scrub(messageOf(error))), 2_000)}`);
}

/** What a caller may read of an error. The cause of an unexpected one goes to the operator alone. */
export function reasonFor(error: unknown, { mcpReq }: ServerContext): Reason {
  if (error instanceof YnuoError) return { code: error.code, message: scrub(error.message) };
  if (!mcpReq.signal.aborted) logError(error);
  return { code: 'unavailable', message: 'The server could not do this now, and its log says why. Try again later.' };
}
