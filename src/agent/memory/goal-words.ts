import { textsIn } from '../../core/json.js';
import type { Plan } from '../../core/plans/plan.js';
import type { LoadedAgent } from '../../define/agents/load-agent.js';
import { placeholders } from '../../platform/redaction/spans.js';
import { termsOf } from '../../platform/search.js';
import type { SlotShape } from '../../platform/store/memory/learned-templates.js';
import { schemasOf, toolsNamedBy } from './templates.js';

export interface Word {
  text: string;
  start: number;
  end: number;
  /** A polite phrase or an article. Two goals that differ only in these are the same. */
  filler: boolean;
  /** It starts a sentence, so a capital letter does not make it a name. */
  opens: boolean;
  quoted: boolean;
}

const unspaced = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const letters = String.raw`(?:(?![${unspaced}])[\p{L}\p{M}\p{N}])+`;
const wordPattern = new RegExp(
  [
    String.raw`(?<courtesy>\b(?:[Pp]lease|[Kk]indly|[Tt]hanks|[Tt]hank you|(?:[Cc]an|[Cc]ould|[Ww]ould) you)\b|(?<![${unspaced}])(?:请你?(?![假求柬帖客])|麻烦你?)(?:帮我|帮忙)?|帮我|一下|谢谢)`,
    String.raw`(?<quoted>(?<=["“「‘]|\s')[^"“”「」‘’'\n]+(?=["”」’'](?![A-Za-z\d])))`,
    placeholders.source,
    String.raw`https?://[!#-&(*+\--;=?-~]*[\w/=#]`,
    `${letters}(?:[-_./:@+'’]${letters})*`,
    // These are punctuation only at the end of a word, and not in `!= paid`, `!paid` or `.5`.
    String.raw`[!！]?[=＝~]+|(?<=^|[\s(=])(?:[!！]|[.,:?](?=\S))`,
    String.raw`[^\s.,;:!?"'“”‘’「」，。；：！？、]`,
  ].join('|'),
  'gu',
);

/** Words, values and signs. Sentence punctuation is dropped, and each Chinese character is a word. */
export function wordsOf(text: string): Word[] {
  return Array.from(text.matchAll(wordPattern), (match) => {
    const [word] = match;
    const opens = /(?:^|[.!?。！？\n])\s*$/.test(text.slice(0, match.index).slice(-20));
    const isArticle = /^(?:the|an?)$/.test(opens ? word.toLowerCase() : word);
    const filler = match.groups?.courtesy !== undefined || isArticle;
    const quoted = match.groups?.quoted !== undefined;
    // Patterns of format 2 have `=` where their goal had `!=` too, so they must not match.
    return {
      text: word === '=' ? '==' : word,
      start: match.index,
      end: match.index + word.length,
      filler,
      opens,
      quoted,
    };
  });
}

const calendar =
  /^(?:January|February|March|April|May|June|July|August|September|October|November|December|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day)$/;

/** Words that join, negate, restrict or multiply. A value that contains one may hide a second request. */
const connectives =
  /\b(?:and|or|then|also|but|not|no|never|none|nothing|without|except|unless|if|only|instead|plus|with|after|before|until|all|every\w*|each|both|twice|again|today|tomorrow|yesterday|next|last|same|it|that|this|them|those|me)\b|n['’]t\b|[和与及或并且再也但不别没勿非除只都各每全这那它]|然后|如果|所有|[今明昨后]天/i;

const forms: [SlotShape, RegExp][] = [
  ['masked', new RegExp(`^${placeholders.source}$`)],
  ['url', /^https?:\/\/\S+$/],
  ['email', /^[\w.+-]+@[\w-]+(?:\.[\w-]+)+$/],
  ['date', /^\d{4}-\d\d-\d\d$/],
  ['digits', /^\d+$/],
  ['decimal', /^\d+\.\d+$/],
  ['code', /^#?(?=.*[\d_.])[A-Za-z\d][\w./:-]*$/],
  ['calendar', calendar],
];

/** What kind of value these words are, if they can be one. A later goal must have the same kind in their place. */
export function shapeOf(text: string, words: Word[]): SlotShape | undefined {
  if (/[{}]/.test(text)) return undefined;
  if (words.length === 1 && words[0]?.quoted) return 'quoted';
  const [shape] = forms.find(([, form]) => form.test(text)) ?? [];
  if (shape) return shape;
  if (connectives.test(text) || !/^[\p{L}\p{M}\p{N} '’-]+$/u.test(text)) return undefined;
  const isName =
    words.length <= 3 && words.every((word) => /^\p{Lu}\D*$/u.test(word.text) && !calendar.test(word.text));
  return isName ? 'name' : 'text';
}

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
