import { messageOf } from '../../core/errors.js';
import type { Tool } from '../../define/tools/tool.js';
import type { ModelConfig } from '../../platform/model/config.js';
import { LexicalIndex } from '../../platform/search/lexical-index.js';
import { fuse, type Hit, interleave } from '../../platform/search/ranking.js';
import { clausesOf } from './clauses.js';
import { toolFields } from './tool-text.js';
import { ToolVectors } from './tool-vectors.js';

const meaningWeight = 0.5;
const mostClauses = 12;
/** Of a longer need, the rest counts only as part of the whole. */
const longestSplit = 8000;

export interface SearchOptions {
  /** The only tools that may be found. Default: all. */
  among?: Tool[];
  embeddingModel?: ModelConfig;
  signal?: AbortSignal;
}

export interface Found {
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

  async search(need: string, { among = this.tools, embeddingModel, signal }: SearchOptions = {}): Promise<Found> {
    if (!need.trim()) return { tools: [] };
    const allowed = new Set(among);
    const keepAllowed = (hits: Hit<Tool>[]): Hit<Tool>[] => hits.filter(({ item }) => allowed.has(item));
    const byWords = (text: string) => ({ text, hits: keepAllowed(this.words.search(text)) });

    const clauses = clausesOf(need.slice(0, longestSplit));
    const parts = (clauses.length > 1 ? clauses : [])
      .map(byWords)
      .sort((a, b) => (b.hits[0]?.score ?? 0) - (a.hits[0]?.score ?? 0))
      .slice(0, mostClauses);
    const queries = [byWords(need), ...parts];

    let byMeaning: Hit<Tool>[][] = [];
    let outage: string | undefined;
    try {
      const texts = queries.map(({ text }) => text);
      if (embeddingModel) byMeaning = await this.vectorsOf(embeddingModel).search(texts, signal);
    } catch (error) {
      signal?.throwIfAborted();
      outage = messageOf(error);
    }

    const [whole = [], ...ofParts] = queries.map(({ hits }, at) =>
      fuse([
        { hits, weight: 1 - meaningWeight },
        { hits: keepAllowed(byMeaning[at] ?? []), weight: meaningWeight },
      ]).map(({ item }) => item),
    );
    return { tools: withEveryPart(whole, ofParts), outage };
  }

  private vectorsOf(model: ModelConfig): ToolVectors {
    const key = JSON.stringify([model.baseURL, model.name]);
    const vectors = this.vectors.get(key) ?? new ToolVectors(this.tools, model);
    this.vectors.set(key, vectors);
    return vectors;
  }
}

/** The wordiest part of a need would fill the list with its near-synonyms, so the other parts' best get turns. */
function withEveryPart(whole: Tool[], parts: Tool[][]): Tool[] {
  const leaders = interleave(parts.map((tools) => tools.slice(0, 2)));
  return [...new Set([...whole.slice(0, 5), ...interleave([leaders, whole.slice(5)])])];
}

const indexes = new WeakMap<Tool[], ToolIndex>();

/** Built once for each array of tools. */
export function indexOf(tools: Tool[]): ToolIndex {
  const index = indexes.get(tools) ?? new ToolIndex(tools);
  indexes.set(tools, index);
  return index;
}
