import { once } from 'node:events';
import { messageOf } from '../../core/errors.js';
import { clip, isObject } from '../../core/json.js';
import type { Tool } from '../../define/tools/tool.js';
import type { ModelConfig } from '../../platform/model/config.js';
import { toJsonSchema } from '../../platform/schemas/schema.js';
import {
  bestFirst,
  type Field,
  fuse,
  type Hit,
  interleave,
  LexicalIndex,
  similarity,
  termsOf,
} from '../../platform/search.js';
import { withTimeout } from '../../platform/with-timeout.js';
import { tracedEmbed } from '../../runtime/models/model-spans.js';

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

const breaks = /[.!?,;](?=\s)|[\n。！？；，]|\b(?:and|then|also|but)\b/i;

/** The sentences and clauses of a text, each of which may call for a tool of its own. */
export function clausesOf(text: string): string[] {
  const clauses = new Set(text.split(breaks).map((clause) => clause.trim()));
  return [...clauses].filter((clause) => termsOf(clause).length > 0);
}

/** `notFor` is left out: it holds just the words for which the tool should not be found. */
const toolFields: Field<Tool>[] = [
  { weight: 1.5, text: (tool) => `${tool.name} ${tool.domain ?? ''}` },
  { weight: 0.75, text: (tool) => `${tool.description} ${tool.useWhen ?? ''}` },
  { weight: 0.4, text: (tool) => parametersOf(tool).names.join(' ') },
  { weight: 0.3, text: (tool) => parametersOf(tool).descriptions.join(' ') },
  { weight: 0.4, text: (tool) => parametersOf(tool).values.join(' ') },
];

/** Within what the smallest embedding models read. */
const maxEmbeddedChars = 1000;

function textToEmbed(tool: Tool): string {
  const { names, descriptions } = parametersOf(tool);
  const parts = [`${spaced(tool.name)}:`, tool.description, tool.useWhen, spaced(names.join(', ')), ...descriptions];
  return clip(parts.filter(Boolean).join(' '), maxEmbeddedChars);
}

function spaced(name: string): string {
  return name.replace(/(?<=\p{Ll})(?=\p{Lu})|[_.-]+/gu, ' ');
}

/** What the input schema says in words, at any depth, the outermost first. */
function parametersOf(tool: Tool): Record<'names' | 'descriptions' | 'values', string[]> {
  const found = { names: [] as string[], descriptions: [] as string[], values: [] as string[] };
  const nodes = new Set<unknown>([toJsonSchema(tool.input, 'input')]);
  for (const node of nodes) {
    if (!isObject(node)) continue;
    if (typeof node.description === 'string') found.descriptions.push(node.description);
    for (const value of [node.enum, node.const].flat()) if (typeof value === 'string') found.values.push(value);
    for (const name of Object.keys(node.properties ?? {})) found.names.push(name);
    const named = [node.properties, node.$defs, node.definitions].flatMap((group) => Object.values(group ?? {}));
    for (const child of [named, node.items, node.anyOf, node.oneOf, node.allOf].flat()) nodes.add(child);
  }
  return found;
}

const batchSize = 64;
const batchTimeout = 60_000;
const queryTimeout = 10_000;
/** After a failure the endpoint is left alone for this long, so that an outage doesn't slow every step. */
const cooldownMs = 30_000;

/** The embeddings of one tool catalogue by one model, made on first use. */
class ToolVectors {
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
