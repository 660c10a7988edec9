import { messageOf } from '../../core/errors.js';
import type { Tool } from '../../define/tools/tool.js';
import type { ModelConfig } from '../../platform/model/config.js';
import { LexicalIndex } from '../../platform/search/lexical-index.js';
import { fuse, type Hit, interleave } from '../../platform/search/ranking.js';
import { clausesOf } from './clauses.js';
import { toolFields } from './tool-text.js';
import { ToolVectors } from './tool-vectors.js';

const embeddingWeight = 0.5;
const maxClauses = 12;
/** Only this much of a query is split into clauses. The rest is searched as part of the whole query. */
const maxSplitChars = 8000;

interface SearchOptions {
  /** The only tools that may be found. Default: all. */
  among?: Tool[];
  embeddingModel?: ModelConfig;
  signal?: AbortSignal;
}

export interface ToolMatches {
  /** Best first. By words alone, only the tools that share one with the need. */
  tools: Tool[];
  /** Why the embedding model was not used, though one is set. */
  outage?: string;
}

class ToolIndex {
  private readonly words: LexicalIndex<Tool>;
  private readonly vectors = new Map<string, ToolVectors>();

  constructor(private readonly tools: Tool[]) {
    this.words = new LexicalIndex(tools, toolFields);
  }

  async search(need: string, { among = this.tools, embeddingModel, signal }: SearchOptions = {}): Promise<ToolMatches> {
    if (!need.trim()) return { tools: [] };
    // By name, because a task's tool may be a copy with a description of its own.
    const allowed = new Map(among.map((tool) => [tool.name, tool]));
    const keepAllowed = (hits: Hit<Tool>[]): Hit<Tool>[] => hits.filter(({ item }) => allowed.has(item.name));
    const byWords = (text: string) => ({ text, hits: keepAllowed(this.words.search(text)) });

    const clauses = clausesOf(need.slice(0, maxSplitChars));
    const parts = (clauses.length > 1 ? clauses : [])
      .map(byWords)
      .sort((a, b) => (b.hits[0]?.score ?? 0) - (a.hits[0]?.score ?? 0))
      .slice(0, maxClauses);
    const queries = [byWords(need), ...parts];

    let byEmbedding: Hit<Tool>[][] = [];
    let outage: string | undefined;
    try {
      const texts = queries.map(({ text }) => text);
      if (embeddingModel) byEmbedding = await this.vectorsOf(embeddingModel).search(texts, signal);
    } catch (error) {
      signal?.throwIfAborted();
      outage = messageOf(error);
    }

    const [whole = [], ...ofParts] = queries.map(({ hits }, at) =>
      fuse([
        { hits, weight: 1 - embeddingWeight },
        { hits: keepAllowed(byEmbedding[at] ?? []), weight: embeddingWeight },
      ]).map(({ item }) => allowed.get(item.name) as Tool),
    );
    return { tools: interleaveClauses(whole, ofParts), outage };
  }

  private vectorsOf(model: ModelConfig): ToolVectors {
    const key = JSON.stringify([model.baseURL, model.name]);
    const vectors = this.vectors.get(key) ?? new ToolVectors(this.tools, model);
    this.vectors.set(key, vectors);
    return vectors;
  }
}

/** Interleaves each clause's best matches, or the longest clause would fill the list with similar tools. */
function interleaveClauses(whole: Tool[], parts: Tool[][]): Tool[] {
  const leaders = interleave(parts.map((tools) => tools.slice(0, 2)));
  return [...new Set([...whole.slice(0, 5), ...interleave([leaders, whole.slice(5)])])];
}

const indexes = new WeakMap<Tool[], ToolIndex>();

/** Built once for each array of tools. */
export function toolIndexFor(tools: Tool[]): ToolIndex {
  const index = indexes.get(tools) ?? new ToolIndex(tools);
  indexes.set(tools, index);
  return index;
}
