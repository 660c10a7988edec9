// The AI SDK's models by their shape, so that neither Ynuo's code nor its types need the SDK's packages.
import { isObject } from '../../../core/json.js';

export const specificationVersions = ['v2', 'v3', 'v4'] as const;

interface AiSdkModel {
  readonly specificationVersion: (typeof specificationVersions)[number];
  readonly provider: string;
  readonly modelId: string;
}

/** A language model of the AI SDK, such as `anthropic('claude-sonnet-4-6')`. */
export interface AiSdkLanguageModel extends AiSdkModel {
  doGenerate(options: never): PromiseLike<unknown>;
  doStream(options: never): PromiseLike<unknown>;
}

/** An embedding model of the AI SDK, such as `google.embedding('gemini-embedding-001')`. */
export interface AiSdkEmbeddingModel extends AiSdkModel {
  readonly maxEmbeddingsPerCall?: number | PromiseLike<number | undefined>;
  doEmbed(options: never): PromiseLike<unknown>;
}

/** Of any kind and version, so that the check of a config can say what is wrong with it. */
export function isAiSdkModel(value: unknown): value is AiSdkLanguageModel | AiSdkEmbeddingModel {
  return isObject(value) && 'specificationVersion' in value && 'modelId' in value;
}
