import { isObject } from '../core/json.js';
import { quote } from '../core/suggest.js';
import type { Path } from './case-file.js';

/** Finds expectations that are well formed but would not check what their author meant. */
export function* ineffectiveChecks({
  effects,
  result,
}: Record<string, unknown>): Generator<{ path: Path; problem: string }> {
  if (effects === null) {
    const problem = 'has nothing as "expect.effects". Write [] to expect no write, or remove the key to allow any.';
    yield { path: ['expect', 'effects'], problem };
  }
  if (!isObject(result)) return;
  const path = ['expect', 'result'];
  if (Object.entries(result).every(([key, value]) => value === null && key !== 'equals' && key !== 'includes')) {
    yield { path, problem: 'has no rule with a value in "expect.result". Give one, such as { contains: "42" }.' };
  }
  for (const key of ['matches', 'notMatches']) {
    for (const pattern of [result[key]].flat()) {
      const problem = typeof pattern === 'string' && patternProblem(pattern, `"expect.result.${key}"`);
      if (problem) yield { path: [...path, key], problem };
    }
  }
}

function patternProblem(pattern: string, key: string): string | undefined {
  if (pattern.includes('\b')) {
    return `has a backspace in ${key}, as which double quotes read \\b. Write \\\\b, or use single quotes in YAML.`;
  }
  if (!/^\/.+\/[gimsu]*$/s.test(pattern)) return undefined;
  return `has ${quote(pattern)} in ${key}. Leave out the slashes and flags or, to match a slash, start with [/].`;
}
