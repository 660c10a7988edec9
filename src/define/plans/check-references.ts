import { messageOf } from '../../core/errors.js';
import { formatPath, valueAt } from '../../core/field-paths.js';
import { clip, isObject, type Json, type JsonObject, textsIn } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { groupsAround, isGroup, runsPerItem } from '../../core/plans/groups.js';
import type { Plan, Step, ToolStep } from '../../core/plans/plan.js';
import {
  isCondition,
  pathsReadBy,
  type Reference,
  referencesIn,
  referringParts,
  soleReference,
  withoutReferences,
} from '../../core/plans/references.js';
import { closest, describeValue, quote, suggest } from '../../core/suggest.js';
import { resolveReferences } from '../../platform/expressions/resolve.js';
import { toJsonSchema } from '../../platform/schemas/schema.js';
import {
  fieldNames,
  fieldShape,
  itemShape,
  listShape,
  mayHold,
  type Shape,
  shapeOf,
} from '../../platform/schemas/schema-shape.js';
import { shapeOfExpression } from './check-expression.js';
import type { PlanContext } from './plan-context.js';
import { rulesOf } from './step-rules.js';

/** Where a reference stands. The plan's output has no step. */
interface Place {
  step?: Step;
  /** `{{item}}` has a value here. */
  hasItem: boolean;
  /** What is absent counts as null here. */
  inCondition: boolean;
  /** The step's own items don't count here, but its group's does. */
  isBeforeItems?: boolean;
}

const anyShape = shapeOf({});

/** Finds references that cannot resolve. Each problem is the rest of a sentence about a step or the output. */
export class ReferenceChecker {
  private readonly steps: Map<string, Step>;

  constructor(
    plan: Plan,
    private readonly context: PlanContext,
  ) {
    const named = [...(context.kept ?? []), ...plan.steps].filter(({ id }) => id !== '');
    this.steps = new Map(named.toReversed().map((step) => [step.id, step]));
  }

  *ofStep(step: Step): Generator<string> {
    for (const id of new Set(step.requires)) {
      if (!this.steps.has(id)) yield `requires the unknown step ${quote(id)}.${this.suggestStep(id, step)}`;
    }
    for (const [key, value] of referringParts(step)) {
      const hasItem =
        step.group !== undefined || (step.forEach !== undefined && key !== 'forEach' && key !== 'initial');
      for (const text of new Set(textsIn(value))) {
        const inCondition = ['when', 'assumes', 'until'].includes(key) && isCondition(text);
        yield* this.ofText(text, { step, hasItem, inCondition, isBeforeItems: key === 'forEach' || key === 'initial' });
      }
    }
    const list = soleReference(step.forEach);
    if (list) yield* this.ofList(list, step);
    const call = rulesOf(step).toolCall?.(step);
    if (call) yield* this.ofWholeArguments(step, call);
  }

  *ofOutput(output: Json | undefined): Generator<string> {
    for (const text of new Set(textsIn(output))) yield* this.ofText(text, { hasItem: false, inCondition: false });
  }

  private *ofText(text: string, place: Place): Generator<string> {
    if (!text.includes('{')) return;
    yield* malformedReferences(text, { steps: this.steps, inputs: this.context.inputs, hasItem: place.hasItem });
    for (const reference of new Map(referencesIn(text).map((found) => [found.text, found])).values()) {
      const found =
        reference.root === 'inputs'
          ? this.inputProblem(reference, {
              ...place,
              inCondition: place.inCondition || reference.isJavaScript === true,
            })
          : this.follow(reference, place);
      if (typeof found === 'string') yield found;
    }
  }

  private *ofList(list: Reference, step: Step): Generator<string> {
    const shape = this.follow(list, placeOfList(step));
    if (typeof shape !== 'string' && !itemShape(shape)) {
      yield `has ${list.text} as "forEach", which is not a list.${hintAtFields(shape, '')}`;
    }
    const given = list.root === 'inputs' ? (valueAt(this.context.inputs, list.path) ?? []) : [];
    if (!Array.isArray(given)) {
      if (step.when === undefined) yield `has ${list.text} as "forEach", which is ${describeValue(given)}, not a list.`;
    } else if (given.length > ceilings.forEachItems) {
      yield `has ${given.length} items in "forEach", and the limit is ${ceilings.forEachItems}. Split the task.`;
    }
  }

  private *ofWholeArguments(step: Step, { tool, args }: Pick<ToolStep, 'tool' | 'args'>): Generator<string> {
    const whole = soleReference(args);
    const input = whole && this.context.tools.get(tool)?.input;
    const schema = input && toJsonSchema(input, 'input');
    if (!whole || schema?.type !== 'object' || this.mayBeObject(whole, step)) return;
    const names = fieldNames(shapeOf(schema)).slice(0, 10);
    const hint = names.length > 0 ? ` Name each argument: ${names.map(quote).join(', ')}.` : '';
    yield `gives ${quote(tool)} ${whole.text} as all its arguments, but that is not an object.${hint}`;
  }

  private mayBeObject(reference: Reference, step: Step): boolean {
    if (reference.root === 'inputs') {
      const given = valueAt(this.context.inputs, reference.path);
      return given === undefined || step.when !== undefined || isObject(given);
    }
    const shape = this.follow(reference, { step, hasItem: runsPerItem(step), inCondition: false });
    return typeof shape === 'string' || mayHold(shape, 'object');
  }

  private inputProblem({ text, path }: Reference, { step, inCondition }: Place): string | undefined {
    const { inputs } = this.context;
    const [name] = path;
    if (!inputs || name === undefined || valueAt(inputs, path) !== undefined) return undefined;
    const isTested = pathsReadBy(step?.when).some(([root, tested]) => root === 'inputs' && tested === name);
    const mayBeAbsent = inCondition || isTested;
    if (!Object.hasOwn(inputs, name)) {
      const given = Object.keys(inputs);
      if (mayBeAbsent && closest(name, given) === undefined) return undefined;
      const hint = given.length > 0 ? suggest(name, given) : ' Pass it in "inputs", or with --input.';
      return `uses the input ${quote(name)}, which the task was not given.${hint}`;
    }
    if (mayBeAbsent) return undefined;
    try {
      resolveReferences(text, { steps: new Map(), inputs, task: { startedAt: '' } });
      return undefined;
    } catch (error) {
      return `uses an input wrongly. ${messageOf(error)}`;
    }
  }

  /** The shape of what a reference points to, or why it points to nothing. */
  private follow(reference: Reference, place: Place): Shape | string {
    const { text, root, path } = reference;
    const { step, hasItem } = place;
    if (root === 'expr') return this.followExpression(reference, place);
    if (root === 'inputs' || root === 'task') return anyShape;
    const [id = ''] = path;
    let shape: Shape;
    if (root === 'item') {
      if (!step || !hasItem) return `uses ${text}, which has a value only in the other keys of a step with "forEach".`;
      shape = this.itemOf(step.forEach === undefined || place.isBeforeItems ? this.groupsAround(step)[0] : step);
    } else {
      const source = this.steps.get(id);
      if (!source) return `refers to the unknown step ${quote(id)}.${this.suggestStep(id, step)}`;
      const isItem =
        path[1] === 'item' &&
        step &&
        isGroup(source) &&
        [step, ...this.groupsAround(step)].includes(source) &&
        !(source === step && place.isBeforeItems);
      if (isItem)
        return this.follow(
          { ...reference, root: 'item', path: path.slice(2) },
          { ...place, step: source, hasItem: true, isBeforeItems: false },
        );
      // A step's own result is judged item by item or as a whole, so its shape is left open.
      shape = source === step && step.forEach !== undefined && !isGroup(step) ? anyShape : this.resultOf(source, step);
    }
    for (const [depth, key] of path.entries()) {
      if (root === 'steps' && depth === 0) continue;
      const field = fieldShape(shape, key);
      const holder = formatPath([root, ...path.slice(0, depth)]);
      if (!field) return `uses ${clip(text, 200)}, but ${holder} has no ${quote(key)}.${hintAtFields(shape, key)}`;
      shape = field;
    }
    return shape;
  }

  private followExpression(reference: Reference, place: Place): Shape | string {
    const { expression } = reference;
    if (typeof expression === 'string')
      return `has the malformed reference ${clip(reference.text, 200)}: ${expression}`;
    return shapeOfExpression(expression, ([root = '', ...path]) => {
      const text = formatPath([root, ...path]);
      const inner = { text, root: root === 'index' ? 'item' : root, path: root === 'index' ? [] : path } as Reference;
      // An expression may test for an input, or give a default with "??".
      const problem = root === 'inputs' && this.inputProblem(inner, { ...place, inCondition: true });
      const shape = problem || this.follow(inner, place);
      return root === 'index' && typeof shape !== 'string' ? anyShape : shape;
    });
  }

  /** Outside its group, a step's result is the list of those of its rounds. */
  private resultOf(step: Step, reader: Step | undefined): Shape {
    const shared = reader ? [reader, ...this.groupsAround(reader)] : [];
    if (isGroup(step)) {
      const carried = Object.keys(step.initial ?? {}).map((name) => [name, {}]);
      const own = shared.includes(step)
        ? [
            ['item', {}],
            ['index', {}],
          ]
        : [];
      return step.group === undefined
        ? shapeOf({ type: 'object', properties: Object.fromEntries([...carried, ...own]) })
        : anyShape;
    }
    const call = rulesOf(step).toolCall?.(step);
    const output = call ? this.context.tools.get(call.tool)?.output : rulesOf(step).output?.(step);
    const shape = output ? shapeOf(toJsonSchema(output, 'output')) : anyShape;
    const lists = [
      ...(step.forEach === undefined ? [] : [step]),
      ...this.groupsAround(step).filter((group) => !shared.includes(group)),
    ];
    return lists.reduce((inner) => listShape(inner), shape);
  }

  private itemOf(step: Step | undefined): Shape {
    const list = soleReference(step?.forEach);
    const shape = step && list ? this.follow(list, placeOfList(step)) : anyShape;
    return (typeof shape !== 'string' && itemShape(shape)) || anyShape;
  }

  private groupsAround(step: Step): Step[] {
    const groups = groupsAround(step, (id) => this.steps.get(id));
    return groups.at(-1)?.group === undefined ? groups : [];
  }

  private suggestStep(id: string, from: Step | undefined): string {
    return suggest(id, [...this.steps.keys()].filter((other) => other !== from?.id).reverse());
  }
}

function placeOfList(step: Step): Place {
  return { step, hasItem: step.group !== undefined, inCondition: false, isBeforeItems: true };
}

function hintAtFields(shape: Shape, key: string): string {
  if (mayHold(shape, 'object')) return suggest(key, fieldNames(shape));
  return mayHold(shape, 'array') ? ' It is a list: take one item with [0], or each with "forEach".' : '';
}

interface Known {
  steps: ReadonlyMap<string, unknown>;
  inputs?: JsonObject;
  hasItem: boolean;
}

const braced = /(\{\{?)\s*([\p{L}\p{N}_-]+)(?:([.[])["']?([\p{L}\p{M}\p{N}_-]*))?[^{}\n]{0,200}\}{0,2}/gu;
const forms =
  'Write {{steps.ID.field}}, {{inputs.NAME}}, {{item}} or {{task.startedAt}}. Code and filters go in {{expr: …}}.';

/** Reports braces that look like a mistyped reference. Other braces, such as a mail template's, are plain text. */
function* malformedReferences(text: string, known: Known): Generator<string> {
  const rest = withoutReferences(text);
  const [unclosed] = /\{\{\s*(?:expr|js):.{0,100}/.exec(rest) ?? [];
  if (unclosed) yield `has the malformed reference ${unclosed}. Close its quotes and braces.`;
  for (const match of rest.matchAll(braced)) {
    const [found, opening, root = '', separator, name = ''] = match;
    const isAlone = found === text.trim();
    const meant = meantRoot({ root, name, isDouble: opening === '{{', hasPath: Boolean(separator), isAlone }, known);
    if (meant === undefined) continue;
    const path = found.replace(/^\{+\s*|\}+$/g, '').slice(root.length);
    const repaired = meant === 'task' ? '{{task.startedAt}}' : `{{${meant}${path.trimEnd()}}}`;
    const hint = soleReference(repaired) ? `Did you mean ${repaired}?` : forms;
    yield `has the malformed reference ${clip(found.trim(), 100)}. ${hint}`;
  }
}

interface Braces {
  root: string;
  /** The first key after the root. */
  name: string;
  isDouble: boolean;
  hasPath: boolean;
  isAlone: boolean;
}

function meantRoot({ root, name, isDouble, hasPath, isAlone }: Braces, known: Known): string | undefined {
  const isBeyondDoubt = (exact: string): boolean => isDouble && hasPath && (root === exact || isAlone);
  if (/^steps?$/i.test(root) && (known.steps.has(name) || isBeyondDoubt('steps'))) return 'steps';
  if (/^inputs?$/i.test(root) && (Object.hasOwn(known.inputs ?? {}, name) || isBeyondDoubt('inputs'))) return 'inputs';
  if (!isDouble) return undefined;
  if (root === 'item' && known.hasItem) return 'item';
  if (root === 'task' && closest(name, ['startedAt'])) return 'task';
  return isAlone && known.steps.has(root) ? `steps.${root}` : undefined;
}
