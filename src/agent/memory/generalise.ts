import { formatPath } from '../../core/field-paths.js';
import { type Json, type JsonObject, type Leaf, leavesOf, mapLeaves } from '../../core/json.js';
import type { Plan, Step } from '../../core/plans/plan.js';
import { referencesIn, renameSteps, splitReferences, withoutReferences } from '../../core/plans/references.js';
import type { LoadedAgent } from '../../define/agents/load-agent.js';
import { termsOf } from '../../platform/search.js';
import type { TemplateDraft } from '../../platform/store/memory/learned-templates.js';
import { type GoalValue, matchGoal, maxGoalChars, patternOf, valueKeys } from './goal-pattern.js';
import { occurrences, Vocabulary, wordsOf } from './goal-words.js';
import { describePattern, fieldAt, outlinesOf } from './templates.js';

const maxChars = { plan: 50_000, inputs: 50_000 };
/** Names from the agent's config, and numbers that only order the work. */
const structuralKeys = [
  'id',
  'goal',
  'requires',
  'tool',
  'tools',
  'agent',
  'mode',
  'template',
  'onError',
  'priority',
  'repeat',
  'inOrder',
  'group',
  'steps',
  'expectedDuration',
];
/** A step runs the same without these. */
const labelKeys = ['name', 'produces', 'reason'];
/** A value put into a comparison could change how it is read. */
const conditionKeys = ['when', 'assumes', 'until'];

function generaliseStep(step: Step, rewriter: PlanRewriter): Step | undefined {
  const entries: [string, Json][] = [];
  for (const [key, value] of Object.entries(step)) {
    if (value === undefined) continue;
    const rewritten = structuralKeys.includes(key) ? value : rewriter.tree(value, valueKeys.includes(key));
    const usable =
      rewritten !== undefined && (!conditionKeys.includes(key) || JSON.stringify(rewritten) === JSON.stringify(value));
    if (usable) entries.push([key, rewritten]);
    else if (!labelKeys.includes(key) && key !== 'assumes') return undefined;
  }
  return Object.fromEntries(entries) as unknown as Step;
}

/** Models like to name a step after its data, as in "refund_1042". */
function neutralIds(items: { id: string }[], prefix: string, rewriter: PlanRewriter): Map<string, string> {
  const ids = items.map(({ id }) => id);
  const revealsData = ids.some((id) => rewriter.echoesValue(id) || /\d{3}/.test(id));
  return new Map(revealsData ? ids.map((id, index) => [id, `${prefix}${index + 1}`]) : []);
}

function generalisePlan(original: Plan, rewriter: PlanRewriter, otherwise: string): Plan | undefined {
  const plan = renameSteps(original, neutralIds(original.steps, 'step', rewriter));
  const goalIds = neutralIds(plan.goals ?? [], 'goal', rewriter);
  const goals = plan.goals?.map(({ id, text }) => ({
    id: goalIds.get(id) ?? id,
    text: rewriter.sentence(text) ?? otherwise,
  }));
  const steps = plan.steps.map((step) =>
    generaliseStep({ ...step, goal: goalIds.get(step.goal ?? '') ?? step.goal }, rewriter),
  );
  const output = plan.output === undefined ? null : rewriter.tree(plan.output, false);
  if (output === undefined || !steps.every((step) => step !== undefined)) return undefined;
  return { version: 1, goals, steps, ...(output !== null && { output }) };
}

/** An input that no step uses has shaped the plan in some way that a template cannot repeat. */
function usesAll({ steps, output }: Plan, values: JsonObject, rewriter: PlanRewriter): boolean {
  const working = steps.map(({ name: _name, produces: _produces, reason: _reason, ...rest }) => rest);
  const references = referencesIn([working, output]);
  const used = references.filter(({ root }) => root === 'inputs');
  const intoResults = references.filter(({ root }) => root !== 'inputs');
  return (
    leavesOf(values).every(({ path }) =>
      used.some((reference) => reference.path.every((key, at) => key === path[at])),
    ) && !intoResults.some(({ path }) => path.slice(1).some((key) => rewriter.echoesValue(key)))
  );
}

/** Turns a plan into a template for similar goals, unless it would keep a user's data. Goal and inputs are masked. */
export function generalise(
  { goal, inputs, plan }: { goal: string; inputs: JsonObject; plan: Plan },
  agent: LoadedAgent,
): Pick<TemplateDraft, 'pattern' | 'inputs' | 'plan'> | undefined {
  const isLarge = JSON.stringify(plan).length > maxChars.plan || JSON.stringify(inputs).length > maxChars.inputs;
  if (goal.length > maxGoalChars || isLarge) return undefined;
  const vocabulary = new Vocabulary(plan, agent);
  const found = patternOf(goal, plan, { vocabulary, inputNames: Object.keys(inputs) });
  const filled = found && matchGoal(found.pattern, goal);
  if (!found || !filled) return undefined;
  const rewriter = new PlanRewriter(found.taken, inputs, vocabulary);
  const general = generalisePlan(plan, rewriter, describePattern(found.pattern));
  const outlines = outlinesOf(inputs);
  const hasDataKeys = rewriter.tree(outlines, false) === undefined;
  if (!general || hasDataKeys || !usesAll(general, { ...inputs, ...Object.fromEntries(filled) }, rewriter))
    return undefined;
  return { pattern: found.pattern, inputs: outlines, plan: general };
}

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
class PlanRewriter {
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
