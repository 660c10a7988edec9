// Calls a model as its specification says, and not through `ai`, which would add retries of its own.

import { messageOf } from '../../../core/errors.js';
import type { AiSdkEmbeddingModel, AiSdkLanguageModel, ModelConfig } from '../config.js';
import { errorInReply, networkError, RequestError, refusalOf } from '../failure.js';
import { objectIn, type Received, textIn, type WireReply, type WireRequest } from '../protocols/protocol.js';
import { withDeadline } from '../wire/deadline.js';
import { toPrompt } from './prompt.js';
import { readResult, readStream, readUsage } from './reader.js';

/** Throws a `RequestError`, or the signal's reason. */
export function generate(
  config: ModelConfig,
  request: WireRequest,
  received: Received,
  onText: (text: string) => void,
  signal?: AbortSignal,
): Promise<WireReply> {
  const model = config.provider as AiSdkLanguageModel;
  const { tools, format, temperature, maxOutputTokens } = request;
  // The Responses API makes a tool strict unless it says otherwise, and most schemas can't be.
  const kind = { type: 'function', ...(model.provider.endsWith('.responses') && { strict: false }) };
  return call(config, signal, async (settings) => {
    const options = {
      ...settings,
      prompt: toPrompt(request, model),
      temperature,
      maxOutputTokens,
      ...(tools.length > 0 && {
        tools: tools.map(({ parameters, ...tool }) => ({ ...kind, ...tool, inputSchema: parameters })),
      }),
      ...(format && {
        responseFormat: { type: 'json', ...('schema' in format && { name: format.name, schema: format.schema }) },
      }),
    } as never;
    if (request.stream) {
      const { stream } = (await model.doStream(options)) as { stream: AsyncIterable<Record<string, unknown>> };
      const result = await readStream(stream, model, received, (text) => {
        settings.abortSignal.throwIfAborted();
        onText(text);
      });
      return readResult(result, model);
    }
    const result = objectIn(await model.doGenerate(options));
    received.usage = readUsage(result, model);
    const reply = readResult(result, model);
    onText(reply.text);
    return reply;
  });
}

export function embedValues(config: ModelConfig, values: string[], signal?: AbortSignal): Promise<unknown[]> {
  const model = config.provider as AiSdkEmbeddingModel;
  return call(config, signal, async (settings) => {
    const { embeddings } = objectIn(await model.doEmbed({ ...settings, values } as never));
    return Array.isArray(embeddings) ? embeddings : [];
  });
}

type Settings = Pick<ModelConfig, 'headers' | 'providerOptions'> & { abortSignal: AbortSignal };

function call<T>(
  config: ModelConfig,
  signal: AbortSignal | undefined,
  run: (settings: Settings) => Promise<T>,
): Promise<T> {
  // Copied, because some providers change the options that they are given.
  const { headers, providerOptions } = structuredClone({
    headers: config.headers,
    providerOptions: config.providerOptions,
  });
  return withDeadline(config, signal, (abortSignal) =>
    run({ headers, providerOptions, abortSignal }).catch((error) => {
      throw toRequestError(error);
    }),
  );
}

/** Reads the SDK's errors by their names and fields, since its classes are not loaded. */
function toRequestError(error: unknown): RequestError {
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
