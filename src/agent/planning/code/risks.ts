// A name stands for its expression, which is worked out only where a step uses it. JavaScript works it out at once, and
// stops if it throws. So whatever may throw is kept here, until some step is sure to have worked it out.
import { type Expression, literal, rootNames } from '../../../core/expressions/expression.js';
import { all, isNullish, not, piecesOf } from './values.js';

interface Risk {
  expression: Expression;
  conditions: Expression[];
}

/** For each expression, the conditions under which it is worked out, once for each place. */
type Coverage = Record<'whole' | 'holders', Map<Expression, Expression[][]>>;

const throwingCalls = /^(Object\.|JSON\.parse|new Set|new Map|\$with)/;

function mayThrow(expression: Expression): boolean {
  const { kind, parts } = expression;
  if (kind === 'member')
    return !expression.optional && !(parts[0].kind === 'name' && rootNames.includes(parts[0].name));
  if (kind === 'method') return !piecesOf(expression);
  if (kind === 'call' && throwingCalls.test(expression.name)) return true;
  return (
    (kind === 'binary' && expression.operator === 'in') ||
    (kind !== 'object' && parts.some((part) => part.kind === 'spread'))
  );
}

function cover(coverage: Coverage, expression: Expression, conditions: Expression[]): void {
  const note = (places: Coverage['whole'], part: Expression): unknown =>
    places.get(part)?.push(conditions) ?? places.set(part, [conditions]);
  note(coverage.whole, expression);
  const { kind, parts } = expression;
  if (kind === 'function') return;
  if (kind === 'method' || (kind === 'member' && !expression.optional)) note(coverage.holders, parts[0]);
  const [first = expression] = parts;
  let guards: (Expression | undefined)[] = [];
  if (kind === 'choice') guards = [undefined, first, not(first)];
  else if (kind === 'member' && expression.optional) guards = [undefined, not(isNullish(first))];
  else if (kind === 'binary')
    guards = [undefined, { '&&': first, '||': not(first), '??': isNullish(first) }[expression.operator]];
  for (const [at, part] of parts.entries())
    cover(coverage, part, guards[at] ? [...conditions, guards[at]] : conditions);
}

function isCovered(coverage: Coverage, { expression, conditions }: Risk, given: Expression[]): boolean {
  const places =
    expression.kind === 'member' ? coverage.holders.get(expression.parts[0]) : coverage.whole.get(expression);
  return places?.some((needed) => needed.every((test) => conditions.includes(test) || given.includes(test))) ?? false;
}

function coverageOf(
  expressions: Expression[],
  conditions: Expression[],
  coverage: Coverage = { whole: new Map(), holders: new Map() },
): Coverage {
  for (const [at, test] of conditions.entries()) cover(coverage, test, conditions.slice(0, at));
  for (const expression of expressions) cover(coverage, expression, conditions);
  return coverage;
}

export class Risks {
  private open: Risk[] = [];

  get count(): number {
    return this.open.length;
  }

  add(expression: Expression, conditions: () => Expression[]): void {
    if (mayThrow(expression)) this.open.push({ expression, conditions: conditions() });
  }

  /** A step works these out, where the conditions hold. */
  settle(expressions: Expression[], conditions: Expression[]): void {
    const coverage = coverageOf(expressions, conditions);
    this.open = this.open.filter((risk) => !isCovered(coverage, risk, []));
  }

  areCoveredBy(expression: Expression): boolean {
    const coverage = coverageOf([expression], []);
    return this.open.every((risk) => isCovered(coverage, risk, []));
  }

  /** One expression that throws where any risk does, apart from those that a step with these values and conditions meets itself. */
  take(expressions: Expression[] = [], conditions: Expression[] = []): Expression | undefined {
    const ofStep = coverageOf(expressions, conditions);
    const taken = coverageOf([], []);
    const checks: Expression[] = [];
    const left: Risk[] = [];
    for (const risk of this.open.toReversed()) {
      if (isCovered(taken, risk, [])) continue;
      if (isCovered(ofStep, risk, conditions)) {
        left.push(risk);
        continue;
      }
      coverageOf([risk.expression], risk.conditions, taken);
      checks.push(all([...risk.conditions, risk.expression]) as Expression);
    }
    this.open = left.reverse();
    return all(checks.reverse(), ',');
  }
}

export function afterChecks(checks: Expression | undefined, value: Expression = literal(true)): Expression {
  return checks ? (all([checks, value], ',') as Expression) : value;
}
