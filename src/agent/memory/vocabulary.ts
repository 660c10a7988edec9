import { textsIn } from '../../core/json.js';
import type { Plan } from '../../core/plan.js';
import type { LoadedAgent } from '../../define/agents/load-agent.js';
import { termsOf } from '../../platform/search/terms.js';
import { shapeOf, type Word, wordsOf } from './goal-words.js';
import { schemasOf, toolsNamedBy } from './plan-tools.js';

const harmless = /^(?:I(?:['’]\w+)?|[A-Z]{2,4}s?|e\.g|i\.e|Markdown|\d{1,2}|[1-9]00|1000)$/;

/** What the agent's author wrote: its instructions and tools. Those words are no user's data. */
export class Vocabulary {
  private readonly text: string;
  private readonly terms: Set<string>;
  private readonly choices: Set<string>;

  constructor(plan: Plan, agent: LoadedAgent) {
    const tools = toolsNamedBy(plan, agent);
    const schemas = tools.flatMap(schemasOf);
    const prose = tools.flatMap(({ description, useWhen, limits }) => [description, useWhen, limits]);
    // Instructions that are made from a context may hold a user's data.
    const { instructions } = agent.definition;
    const written = typeof instructions === 'string' ? instructions : '';
    this.text = [written, ...agent.tools.keys(), ...prose, JSON.stringify(schemas)].join('\n');
    this.terms = new Set(termsOf(this.text));
    this.choices = new Set(textsIn(schemas));
  }

  has(text: string): boolean {
    if (!/^[\p{L} ]+$/u.test(text)) return occurrences([text]).test(this.text);
    return termsOf(text).every((term) => this.terms.has(term));
  }

  /** Whether a schema names this very value, as an enum or a default does. */
  offers(text: string): boolean {
    return this.choices.has(text);
  }

  /** A number, an address, a code or a name that the agent's author did not write. */
  mayBeData(word: Word): boolean {
    if (word.quoted) return wordsOf(word.text).some((inner) => this.mayBeData({ ...inner, opens: false }));
    const shape = shapeOf(word.text, [word]);
    const isOrdinary =
      (shape === undefined || shape === 'text' || (shape === 'name' && word.opens)) && !/\d/.test(word.text);
    return !isOrdinary && !word.filler && !harmless.test(word.text) && !this.has(word.text);
  }
}

/** Matches the texts where they are not part of a longer word or number, the longest first. */
export function occurrences(texts: string[], flags = ''): RegExp {
  const escaped = texts
    .toSorted((a, b) => b.length - a.length)
    .map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  return new RegExp(`(?<![A-Za-z\\d]|\\d\\.)(?:${escaped.join('|') || '(?!)'})(?![A-Za-z\\d]|\\.\\d)`, flags);
}
