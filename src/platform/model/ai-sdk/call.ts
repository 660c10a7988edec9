// Calls a model as its specification says, and not through `ai`, which would add retries of its own.
import type { ModelConfig } from '../config.js';
import { withDeadline } from '../deadline.js';
import { objectIn, type Received, type WireReply, type WireRequest } from '../protocols/protocol.js';
import { toRequestError } from './errors.js';
import type { AiSdkEmbeddingModel, AiSdkLanguageModel } from './models.js';
import { toPrompt } from './prompt.js';
import { readResult, readStream } from './reader.js';
import { readUsage } from './usage.js';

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
