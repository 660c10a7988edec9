import { once } from 'node:events';
import { clip } from '../../core/json.js';
import type { Tool } from '../../define/tools/tool.js';
import type { ModelConfig } from '../../platform/model/config.js';
import { bestFirst, type Hit, similarity } from '../../platform/search/ranking.js';
import { withTimeout } from '../../platform/with-timeout.js';
import { tracedEmbed } from '../../runtime/model-spans.js';
import { maxEmbeddedChars, textToEmbed } from './tool-text.js';

const batchSize = 64;
const batchTimeout = 60_000;
const queryTimeout = 10_000;
/** After a failure the endpoint is left alone for this long, so that an outage doesn't slow every step. */
const cooldownMs = 30_000;

/** The embeddings of one tool catalogue by one model, made on first use. */
export class ToolVectors {
  private readonly vectors = new Map<Tool, Float32Array>();
  private filling?: Promise<void>;
  private failure?: { error: unknown; until: number };

  constructor(
    private readonly tools: Tool[],
    private readonly model: ModelConfig,
  ) {}

  /** For each query, all tools by likeness of meaning. */
  async search(queries: string[], signal?: AbortSignal): Promise<Hit<Tool>[][]> {
    if (this.failure && Date.now() < this.failure.until) throw this.failure.error;
    try {
      const texts = queries.map((query) => clip(query, maxEmbeddedChars));
      const wanted = await tracedEmbed(this.model, texts, withTimeout(signal, queryTimeout));
      this.filling ??= this.fill().finally(() => {
        this.filling = undefined;
      });
      await (signal ? Promise.race([this.filling, once(signal, 'abort')]) : this.filling);
      signal?.throwIfAborted();
      return wanted.map((vector) => this.nearest(vector));
    } catch (error) {
      if (!signal?.aborted) this.failure = { error, until: Date.now() + cooldownMs };
      throw error;
    }
  }

  /** Tasks share this work, so no task's signal stops it. After a failure it goes on where it was. */
  private async fill(): Promise<void> {
    while (this.vectors.size < this.tools.length) {
      const batch = this.tools.slice(this.vectors.size, this.vectors.size + batchSize);
      const vectors = await tracedEmbed(this.model, batch.map(textToEmbed), AbortSignal.timeout(batchTimeout));
      for (const [at, tool] of batch.entries()) this.vectors.set(tool, vectors[at] as Float32Array);
    }
  }

  private nearest(wanted: Float32Array): Hit<Tool>[] {
    if (this.vectors.values().next().value?.length !== wanted.length) {
      this.vectors.clear();
      throw new Error(`The embedding model "${this.model.name}" changed the length of its vectors.`);
    }
    return bestFirst(Array.from(this.vectors, ([tool, vector]) => [tool, similarity(wanted, vector)]));
  }
}
