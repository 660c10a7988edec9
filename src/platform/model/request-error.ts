import { asText, isObject } from '../../core/json.js';

/** A failed request, as the server or the network reported it. `explainFailure` turns it into a user's error. */
export class RequestError extends Error {
  constructor(
    readonly kind: 'refusal' | 'unreachable' | 'timeout' | 'broken' | 'not_a_model',
    /** The server's error body, or a description. */
    readonly body: unknown,
    readonly status?: number,
    readonly headers?: Headers,
  ) {
    super(withoutBase64(messageIn(body)));
  }

  /** The whole error body as text, without model output that could be mistaken for the server's message. */
  get details(): string {
    const text = JSON.stringify(this.body, (key, value) => (key === 'failed_generation' ? undefined : value));
    return withoutBase64(text ?? '').slice(0, 4_000);
  }
}

/** Some servers quote the request, and a file's bytes must not reach a log. */
function withoutBase64(text: string): string {
  return text.replace(/;base64,[\w+/=\\-]+/g, ';base64,…');
}

function messageIn(body: unknown): string {
  const inner = Array.isArray(body) && body.length === 1 ? body[0] : body;
  if (!isObject(inner)) return asText(inner ?? '');
  const part = isObject(inner.error) ? inner.error : (inner.message ?? inner.error ?? inner.detail ?? inner.msg);
  return part === undefined ? asText(inner) : messageIn(part);
}

/** An error that came inside a reply with status 200. */
export function errorInReply(error: unknown): RequestError {
  const stated = isObject(error) ? Number(error.status_code ?? error.status ?? error.code) : Number.NaN;
  return new RequestError('refusal', error, stated >= 400 && stated < 600 ? stated : undefined);
}
