// Turns a round that has been compiled once into a loop: `forEach` steps where its rounds don't depend on each other, a
// group where they do, and for the variables that it changes, expressions over the results of all rounds.
import {
  arrow,
  binary,
  call,
  type Expression,
  list,
  literal,
  member,
  method,
  named,
  replaceIn,
  resultOf,
  stepOf,
} from '../../../core/expressions/expression.js';
import type { Loop } from './compile-loop.js';
import type { Apart, Compiler, Parameter } from './compiler.js';
import { type Draft, expressionsOf, replaceInDraft, withMembers } from './drafts.js';
import type { Variable } from './flow.js';
import { afterChecks } from './risks.js';
import { CodeFault } from './syntax.js';
import { absent, all, choice, contains, isJsonList, isList, object } from './values.js';

/** A variable that the rounds change. `parameter` stands for its value when a round starts, and `next` is that at its end. */
interface Carried {
  variable: Variable;
  parameter: Parameter;
  initial: Expression;
  next: Expression;
}

const none = literal(0);

export class Rounds {
  private readonly item: Parameter;
  private readonly index: Parameter;
  private readonly state: Parameter;
  private readonly carried: Carried[];
  /** The number of the exit by which a round leaves the loop, if there is any, and that exit's value. */
  private readonly exit?: Expression;
  private readonly exitValue: Expression;
  private readonly ids: Set<string>;

  constructor(
    private readonly compiler: Compiler,
    private readonly loop: Loop,
    changed: Variable[],
    private readonly round: Apart,
  ) {
    const { flow } = compiler;
    const { parameters, values, exits, drafts } = round;
    [this.item, this.index, this.state] = parameters as [Parameter, Parameter, Parameter];
    this.carried = changed.map((variable, at) => ({
      variable,
      parameter: parameters[at + 3] as Parameter,
      initial: flow.valueOf(variable),
      next: compiler.withinLimits(flow.valueOf(variable, values)),
    }));
    if (exits.length > 0)
      this.exit = exits.reduceRight((later, { when }, at) => choice(when, literal(at + 1), later), none);
    this.exitValue = exits.reduceRight((later, { when, value }) => choice(when, value, later), absent);
    this.ids = new Set(withMembers(drafts).map(({ id }) => id));
  }

  /** Returns the list of the rounds' values. */
  finish(): Expression {
    const { compiler, round, loop } = this;
    const { flow } = compiler;
    const isChecked = round.drafts.length > 0 && this.addSteps();
    // Each expression over all rounds, with what it works out in each.
    const made: [whole: Expression, each: Expression][] = [];
    for (const one of this.carried.filter(({ next, parameter }) => next !== parameter)) {
      const last = compiler.withinLimits(this.lastValue(one));
      flow.values.set(one.variable, last);
      made.push([last, one.next]);
    }
    if (loop.yields && this.neededBy([round.value]).some(({ next, parameter }) => next !== parameter))
      throw new CodeFault('The value of this function depends on earlier rounds. Use for…of, and push');
    const values = loop.yields ? this.mapped(round.value) : absent;
    if (loop.yields) made.unshift([values, round.value]);

    if (!isChecked) {
      const [covering] =
        made.find(
          ([whole, each]) => whole.kind === 'method' && whole.name !== 'concat' && round.risks.areCoveredBy(each),
        ) ?? [];
      const checks = covering ? undefined : afterChecks(round.risks.take());
      compiler.evaluated(
        covering ??
          (this.exit || this.neededBy([checks as Expression]).length > 0
            ? this.folded([], checks)
            : this.mapped(checks as Expression)),
      );
    }
    const ending = this.exit && this.folded([], undefined, true);
    for (const [at, { kind }] of round.exits.entries())
      if (ending && kind !== 'break')
        flow.exit(kind, member(ending, 'value'), binary(member(ending, 'exit'), '===', literal(at + 1)));
    return values;
  }

  /** Returns whether the steps work out all of a round that may throw. */
  private addSteps(): boolean {
    const { drafts, risks } = this.round;
    const isPlain =
      drafts.every(({ fields }) => !fields.forEach) &&
      !this.exit &&
      this.changingIn(expressionsOf(drafts)).length === 0;
    const [first] = drafts as [Draft];
    const mayRunAsColumns =
      drafts.every(({ company }) => company === 'reads') ||
      (drafts.length === 1 && (first.company === 'orders' || risks.count === 0));
    const isColumns = isPlain && mayRunAsColumns;
    const company = isColumns
      ? first.company
      : withMembers(drafts).every((draft) => draft.company === 'reads')
        ? 'reads'
        : 'barrier';
    const { items } = this.loop;
    this.compiler.prepareFor({ company }, [items]);
    const stored = isJsonList(items) ? items : call('$pack', items);
    const restore = (item: Expression): Expression => (stored === items ? item : call('$unpack', item));
    if (isColumns) this.addColumns(stored, restore);
    else this.addGroup(stored, restore, company);
    return risks.count === 0;
  }

  private addColumns(items: Expression, restore: (item: Expression) => Expression): void {
    const outer = all(this.compiler.flow.conditions());
    const index = named('index');
    for (const draft of this.round.drafts) {
      const { fields, fixed, ...rest } = replaceInDraft(draft, (part) =>
        part === this.item
          ? restore(named('item'))
          : part === this.index
            ? index
            : (this.unchanged(part) ?? this.inRound(part, index)),
      );
      const { when } = fields;
      // A condition is tested for each item only where it mentions one, and then after the list has been worked out.
      const isPerItem = when && contains(when, (part) => part.kind === 'name' && /^(item|index)$/.test(part.name));
      const test = when ? (isPerItem ? when : binary(index, ',', when)) : outer;
      this.compiler.push({
        ...rest,
        fixed: draft.company === 'barrier' ? { ...fixed, inOrder: true } : fixed,
        fields: { ...fields, forEach: when ? choice(outer, items, list([])) : items, ...(test && { when: test }) },
      });
    }
  }

  private addGroup(items: Expression, restore: (item: Expression) => Expression, company: Draft['company']): void {
    const { compiler, round } = this;
    const id = compiler.newId('loop');
    const checks = round.risks.take();
    const stop = (checks || this.exit) && afterChecks(checks, this.exit ?? none);
    const live = this.changingIn([...expressionsOf(round.drafts), ...(stop ? [stop] : [])]);
    const own = (name: string): Expression => member(resultOf(id), name);
    const inGroup = (part: Expression): Expression | undefined => {
      if (part === this.item || part === this.index) return part === this.item ? restore(own('item')) : own('index');
      return live.some(({ parameter }) => parameter === part)
        ? call('$unpack', own((part as Parameter).name))
        : this.unchanged(part);
    };
    const carry = (key: 'initial' | 'next', stops: Expression | undefined): Expression =>
      object([
        ...(stops ? [[this.state.name, stops] as [string, Expression]] : []),
        ...live.map((one): [string, Expression] => [
          one.parameter.name,
          one[key].kind === 'literal' && isJsonList(one[key]) ? one[key] : call('$pack', one[key]),
        ]),
      ]);
    const when = all(compiler.flow.conditions());
    const fields = {
      forEach: items,
      ...(when && { when }),
      ...((stop || live.length > 0) && { initial: carry('initial', stop && none), next: carry('next', stop) }),
      ...(this.exit && { until: own(this.state.name) }),
    };
    compiler.push(replaceInDraft({ id, company, fixed: {}, fields, members: round.drafts }, inGroup));
  }

  private lastValue(one: Carried): Expression {
    const { parameter, initial, next } = one;
    const added = this.exit ? undefined : addedTo(parameter, next);
    if (added && this.changingIn([added]).length === 0) {
      const all = method(this.loop.items, 'flatMap', this.eachRound([], added));
      return initial.kind === 'list' && initial.parts.length === 0 ? all : method(initial, 'concat', all);
    }
    const isAlone = !this.exit && this.changingIn([next]).every((other) => other === one);
    return isAlone
      ? method(this.loop.items, 'reduce', this.eachRound([parameter], next), initial)
      : member(this.folded([one]), parameter.name);
  }

  /** The state after the last round: the wanted variables, those that they need, and how the loop was left. */
  private folded(wanted: Carried[], checks?: Expression, withValue = false): Expression {
    const { state, exit } = this;
    const extra: [string, Expression][] = [];
    if (exit || checks) extra.push(['exit', afterChecks(checks, exit ?? none)]);
    if (withValue) extra.push(['value', this.exitValue]);
    const needed = this.changingIn([...wanted.map(({ parameter }) => parameter), ...extra.map(([, value]) => value)]);
    const keyOf = ({ parameter: { name } }: Carried): string => name;
    const next = replaceIn(
      object([...extra, ...needed.map((one): [string, Expression] => [keyOf(one), one.next])]),
      (part) =>
        needed.some(({ parameter }) => parameter === part) ? member(state, (part as Parameter).name) : undefined,
    );
    const body = exit ? choice(member(state, 'exit'), state, next) : next;
    return method(
      this.loop.items,
      'reduce',
      this.eachRound([state], body),
      object(needed.map((one) => [keyOf(one), one.initial])),
    );
  }

  private mapped(value: Expression): Expression {
    const id = stepOf(value);
    return id !== undefined && this.ids.has(id) ? value : method(this.loop.items, 'map', this.eachRound([], value));
  }

  /** A function of the item, in which each of the round's steps stands for its result for that item. */
  private eachRound(first: Parameter[], value: Expression): Expression {
    const { item, index } = this;
    const body = replaceIn(value, (part) => this.unchanged(part) ?? this.inRound(part, index));
    const parameters = [...first, item, ...(contains(body, (part) => part === index) ? [index] : [])];
    return arrow(
      parameters.map(({ name }) => name),
      body,
    );
  }

  private inRound(part: Expression, index: Expression): Expression | undefined {
    return this.ids.has(stepOf(part) ?? '') ? member(part, index) : undefined;
  }

  /** A name that only looked as if the rounds changed it. */
  private unchanged(part: Expression): Expression | undefined {
    return this.carried.find(({ parameter, next }) => parameter === part && next === part)?.initial;
  }

  private changingIn(expressions: Expression[]): Carried[] {
    return this.neededBy(expressions).filter(({ next, parameter }) => next !== parameter);
  }

  /** The variables that the expressions read, and those that these are made from. */
  private neededBy(expressions: Expression[]): Carried[] {
    const needed = new Set<Carried>();
    const sources = [...expressions];
    for (const source of sources)
      contains(source, (part) => {
        this.compiler.spend(0.1);
        const one = part.kind === 'name' && this.carried.find(({ parameter }) => parameter === part);
        if (one && !needed.has(one)) sources.push(needed.add(one) && one.next);
        return false;
      });
    return [...needed];
  }
}

/** The items that a round adds to a list, if it does nothing else to it. */
function addedTo(before: Expression, after: Expression): Expression | undefined {
  if (after === before) return list([]);
  if (after.kind === 'choice') {
    const [yes, no] = after.parts.slice(1).map((arm) => addedTo(before, arm));
    return yes && no && choice(after.parts[0], yes, no);
  }
  const [subject, more, ...others] = after.parts;
  const earlier =
    after.kind === 'method' &&
    after.name === 'concat' &&
    more?.kind === 'list' &&
    others.length === 0 &&
    isList(before) &&
    addedTo(before, subject as Expression);
  if (!earlier || !more) return undefined;
  return earlier.kind === 'list' ? list([...earlier.parts, ...more.parts]) : method(earlier, 'concat', more);
}
