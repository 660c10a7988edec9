import { addReasoning, countIn, objectIn, type WireReply } from '../protocols/protocol.js';
import type { AiSdkLanguageModel } from './models.js';

/** `input` includes the cached tokens and `output` the reasoning, however the provider counts. */
export function readUsage(result: Record<string, unknown>, model: AiSdkLanguageModel): WireReply['usage'] {
  const usage = objectIn(result.usage);
  if (model.specificationVersion !== 'v2') {
    const { total, cacheRead, cacheWrite } = objectIn(usage.inputTokens);
    const { total: output, reasoning } = objectIn(usage.outputTokens);
    const cached = { cacheRead: countIn(cacheRead), cacheWrite: countIn(cacheWrite) };
    const counts = { input: countIn(total), output: countIn(output), ...cached };
    return addReasoning(counts, objectIn(usage.raw).total_tokens, reasoning);
  }

  // Version 2 passes on each provider's own counts.
  const { anthropic, bedrock } = objectIn(result.providerMetadata);
  const input = countIn(usage.inputTokens);
  const output = countIn(usage.outputTokens);
  const cacheRead = countIn(usage.cachedInputTokens) ?? 0;
  if (anthropic || bedrock || /anthropic|bedrock/.test(model.provider)) {
    const written =
      objectIn(anthropic).cacheCreationInputTokens ?? objectIn(objectIn(bedrock).usage).cacheWriteInputTokens;
    const cacheWrite = countIn(written) ?? 0;
    return { input: (input ?? 0) + cacheRead + cacheWrite, output, cacheRead, cacheWrite };
  }
  const uncounted = model.provider.startsWith('google') ? (countIn(usage.reasoningTokens) ?? 0) : 0;
  const counts = { input, output: output === undefined ? undefined : output + uncounted, cacheRead };
  return addReasoning(counts, usage.totalTokens, usage.reasoningTokens);
}
