import { formatPath } from '../../core/field-paths.js';
import type { Json, JsonObject } from '../../core/json.js';
import { type Leaf, leavesOf, mapLeaves } from '../../core/json.js';
import { referencesIn, splitReferences, withoutReferences } from '../../core/references.js';
import { termsOf } from '../../platform/search/terms.js';
import type { GoalValue } from './goal-pattern.js';
import { wordsOf } from './goal-words.js';
import { fieldAt } from './leaves.js';
import { occurrences, type Vocabulary } from './vocabulary.js';

/** A value of this task, and the reference that stands for it in the template. */
interface Source {
  value: Leaf;
  reference: string;
  field: string;
  after?: string;
}

/** A shorter value, such as 1, may be in the plan for reasons of its own. */
const distinctLength = 3;

/** Replaces one task's values with references, and detects remaining text that may be a user's data. */
export class PlanRewriter {
  private readonly sources = new Map<string, Source>();
  private readonly anySource: RegExp;
  private readonly valueTerms: Set<string>;
  /** From a name or a topic, a model may have worked out further arguments, such as a city's country. */
  private readonly mayDerive: boolean;

  constructor(
    taken: GoalValue[],
    inputs: JsonObject,
    private readonly vocabulary: Vocabulary,
  ) {
    for (const { leaf, path } of leavesOf(inputs)) {
      const reference = `{{${formatPath(['inputs', ...path])}}}`;
      if (leaf !== '' && leaf !== null)
        this.sources.set(String(leaf), { value: leaf, reference, field: fieldAt(path) });
    }
    for (const { slot, text, after } of taken) {
      const value = slot.numeric ? Number(text) : text;
      const field = slot.name.replace(/\d+$/, '');
      this.sources.set(text, { value, reference: `{{inputs.${slot.name}}}`, field, after });
    }
    const texts = [...this.sources].filter(([, { value }]) => typeof value !== 'boolean').map(([text]) => text);
    this.anySource = occurrences(texts, 'g');
    this.valueTerms = new Set(termsOf(texts.join('\n')).filter((term) => term.length > 1 && !vocabulary.has(term)));
    this.mayDerive = texts.some((text) => /^[\p{L} '-]+$/u.test(text));
  }

  /** Whether a text has a value of the task, a part of one, or anything else that looks like data. */
  mayHoldData(text: string): boolean {
    // The literals in an expression are not rewritten, so they would carry this task's values into the template.
    if (referencesIn(text).some(({ root }) => root === 'expr')) return true;
    const rest = withoutReferences(text);
    return (
      rest.includes('{{') || this.echoesValue(rest) || wordsOf(rest).some((word) => this.vocabulary.mayBeData(word))
    );
  }

  echoesValue(text: string): boolean {
    return termsOf(text).some((term) => this.valueTerms.has(term));
  }

  /** Undefined where the text cannot be rid of data. */
  sentence(text: string): string | undefined {
    let certain = true;
    const rewrite = (piece: string): string =>
      piece.replace(this.anySource, (found, offset: number) => {
        const { reference, after } = this.sources.get(found) as Source;
        const before = piece.slice(0, offset).trimEnd().toLowerCase();
        certain &&=
          found.length >= distinctLength ||
          /\P{ASCII}/u.test(found) ||
          (!!after && before.endsWith(after.toLowerCase()));
        return reference;
      });
    const result = splitReferences(text)
      .map((piece) => (typeof piece === 'string' ? rewrite(piece) : piece.text))
      .join('');
    return certain && !this.mayHoldData(result) ? result : undefined;
  }

  /** Undefined if data would remain. With `asValues`, each leaf is an argument and must be an input or a constant. */
  tree(value: Json, asValues: boolean): Json | undefined {
    let clean = true;
    const result = mapLeaves(value, (leaf, path) => {
      const changed = asValues ? this.argument(leaf, path) : typeof leaf === 'string' ? this.sentence(leaf) : leaf;
      clean &&= changed !== undefined && !path.some((key) => /\d{3}|@/.test(key) && !this.vocabulary.has(key));
      return changed ?? null;
    });
    return clean ? result : undefined;
  }

  private argument(leaf: Leaf, path: readonly string[]): Json | undefined {
    const text = String(leaf);
    const source = this.sources.get(text);
    if (source) {
      const isDistinct = typeof leaf !== 'boolean' && (text.length >= distinctLength || /\P{ASCII}/u.test(text));
      const isSameField = source.field === fieldAt(path).replace(/\d+$/, '');
      return source.value === leaf && (isDistinct || isSameField) ? source.reference : undefined;
    }
    if (leaf === null || leaf === '' || typeof leaf === 'boolean') return leaf;
    if (typeof leaf === 'number') {
      const isSetting =
        Number.isInteger(leaf) && Math.abs(leaf) <= 100 && !/id$|amount|price|^age$/i.test(fieldAt(path));
      return isSetting ? leaf : undefined;
    }
    const rewritten = this.sentence(leaf);
    if (rewritten === undefined || referencesIn(rewritten).length > 0 || this.vocabulary.has(leaf)) return rewritten;
    return !this.mayDerive && /^(?:[a-z_-]+|[A-Z]?[a-z]+(?:,? [a-z]+)+\.?)$/.test(leaf) ? leaf : undefined;
  }
}
