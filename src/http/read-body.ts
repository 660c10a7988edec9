import { YnuoError } from '../core/errors.js';
import { HttpError } from './http-error.js';

/** A browser lets another site send this type only after a CORS preflight, which the handler never grants. */
export function requireJsonType(request: Request): void {
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get('content-type') ?? ''))
    throw new HttpError(415, 'Send the header "content-type: application/json".');
}

/** Stops reading at the limit, whatever length the request has declared. */
export async function readJson(request: Request, maxBytes: number): Promise<unknown> {
  if (request.bodyUsed) {
    const remedy = 'Mount the handler before any body parser, and read only request.clone() in authorize.';
    throw new YnuoError('invalid_options', `The request's body has been read already. ${remedy}`);
  }
  const tooLarge = new HttpError(413, `The request is larger than ${maxBytes} bytes. Send less, or smaller files.`);
  if (Number(request.headers.get('content-length')) > maxBytes) throw tooLarge;
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    // Cancelling would close the connection before the refusal is sent.
    for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
      size += chunk.byteLength;
      if (size > maxBytes) throw tooLarge;
      chunks.push(chunk);
    }
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)));
  } catch (error) {
    throw error === tooLarge ? error : new HttpError(400, 'The body must be JSON, in UTF-8.');
  }
}
