import { messageOf } from '../../../core/errors.js';
import { objectIn, textIn } from '../protocols/protocol.js';
import { errorInReply, networkError, RequestError, refusalOf } from '../request-error.js';

/** Reads the SDK's errors by their names and fields, since its classes are not loaded. */
export function toRequestError(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  if (!(error instanceof Error)) return errorInReply(error);
  const { name, statusCode, responseBody, responseHeaders } = objectIn(error);
  if (typeof statusCode === 'number' && statusCode >= 300) {
    const headers = new Headers(objectIn(responseHeaders) as Record<string, string>);
    return refusalOf(textIn(responseBody) || messageOf(error), statusCode, headers);
  }
  // The provider's package refuses these before it sends anything.
  if (/^AI_Load(APIKey|Setting)Error$/.test(textIn(name))) return new RequestError('rejected', messageOf(error), 401);
  if (/^AI_(UnsupportedFunctionality|InvalidArgument|InvalidPrompt|TooManyEmbedding\w+)Error$/.test(textIn(name))) {
    return new RequestError('rejected', messageOf(error), 400);
  }
  const cause = textIn(objectIn(error.cause).name);
  if (/^AI_(JSONParse|TypeValidation)Error$/.test(cause)) return new RequestError('not_a_model', messageOf(error));
  return networkError(error);
}
