import { compare, isTruthy } from '../compare.js';
import { YnuoError } from '../errors.js';
import { asItIs, fieldOf, type Reveal } from '../field-paths.js';
import { asText } from '../json.js';
import { type Expression, formatExpression } from './expression.js';
import { callMethod, type Found, present } from './methods.js';

/** Filters inside filters multiply, and nothing else runs on the worker meanwhile. */
const maxOperations = 5_000_000;

/** `roots` has the values of `steps`, `inputs` and the like. Throws `bad_reference` with the cause alone. */
export function evaluateExpression(whole: Expression, roots: Map<string, Found>, reveal: Reveal = asItIs): Found {
  let operations = 0;
  const spend = (value: Found): Found => {
    operations += Array.isArray(value) ? 1 + value.length / 10 : typeof value === 'string' ? 1 + value.length / 100 : 1;
    if (operations > maxOperations) throw new YnuoError('bad_reference', 'it takes too long. Do this work in a tool');
    return value;
  };

  function evaluate(expression: Expression, names: Map<string, Found>): Found {
    const inner = (part: Expression): Found => spend(evaluate(part, names));
    switch (expression.kind) {
      case 'literal':
        return expression.value;
      case 'name':
        return names.get(expression.name);
      case 'member':
        return fieldOf(evaluate(expression.parts[0], names), asText(inner(expression.parts[1])), reveal);
      case 'not':
        return !isTruthy(inner(expression.parts[0]));
      case 'choice':
        return inner(expression.parts[isTruthy(inner(expression.parts[0])) ? 1 : 2]);
      case 'list':
        return expression.parts.map((part) => present(inner(part)));
      case 'object':
        return Object.fromEntries(expression.parts.map((part, at) => [expression.keys[at], present(inner(part))]));
      case 'binary': {
        const { operator, parts } = expression;
        const left = inner(parts[0]);
        if (operator === '??') return left ?? inner(parts[1]);
        if (operator === '&&') return isTruthy(left) ? inner(parts[1]) : left;
        if (operator === '||') return isTruthy(left) ? left : inner(parts[1]);
        return compare(left ?? null, operator, inner(parts[1]) ?? null, textOf(whole), { reveal });
      }
      case 'call': {
        const [holder, ...args] = expression.parts;
        const subject = inner(holder);
        // Like every field of null, every method of null gives null.
        if (subject === undefined || subject === null) return subject;
        const [first] = args;
        if (first?.kind !== 'function') return callMethod(expression.method, subject, args.map(inner), reveal);
        const own = new Map(names);
        return callMethod(
          expression.method,
          subject,
          (item) => spend(evaluate(first.parts[0], own.set(first.parameter, item))),
          reveal,
        );
      }
      case 'function':
        return undefined;
    }
  }

  let text: string | undefined;
  const textOf = (expression: Expression): string => {
    text ??= formatExpression(expression);
    return text;
  };
  return evaluate(whole, roots);
}
