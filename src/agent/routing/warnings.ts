import type { Tool } from '../../define/tools/tool.js';
import { termsOf } from '../../platform/search.js';

const filler = new Set(termsOf('tool function helper utility general various stuff things data handles use todo misc'));
const minTerms = 3;
/** The share of their terms that two descriptions must have in common. */
const minOverlap = 0.8;

export interface Warning {
  kind: 'vague' | 'alike';
  tools: string[];
  message: string;
}

interface Described {
  name: string;
  terms: Set<string>;
}

/** Descriptions that give a model too little to choose by. */
export function warningsFor(tools: Tool[]): Warning[] {
  const described = tools.map(({ name, description, useWhen = '', notFor = '' }) => ({
    name,
    terms: new Set(termsOf(`${description} ${useWhen} ${notFor}`).filter((term) => !filler.has(term))),
  }));
  const vague = described.flatMap(({ name, terms }): Warning[] => {
    const message = `"${name}" has a vague description. Say what it does, and to what.`;
    return terms.size < minTerms ? [{ kind: 'vague', tools: [name], message }] : [];
  });
  const twins = findTwins(described).map(([first, second]): Warning => {
    const message = `"${first}" and "${second}" are described almost alike. Tell them apart with "useWhen" or "notFor".`;
    return { kind: 'alike', tools: [first, second], message };
  });
  return [...vague, ...twins];
}

/** Each tool with the first earlier one like it. Twins share one of their rarest terms, so few pairs are compared. */
function findTwins(described: Described[]): [string, string][] {
  const counts = new Map<string, number>();
  for (const { terms } of described) for (const term of terms) counts.set(term, (counts.get(term) ?? 0) + 1);
  const rarestFirst = (a: string, b: string): number =>
    Number(counts.get(a)) - Number(counts.get(b)) || (a < b ? -1 : 1);

  const earlier = new Map<string, Described[]>();
  return described.flatMap((tool): [string, string][] => {
    const rarest = [...tool.terms]
      .sort(rarestFirst)
      .slice(0, tool.terms.size - Math.ceil(tool.terms.size * minOverlap) + 1);
    const twin = rarest.flatMap((term) => earlier.get(term) ?? []).find((other) => overlap(tool, other) >= minOverlap);
    if (twin) return [[twin.name, tool.name]];
    for (const term of rarest) earlier.set(term, [...(earlier.get(term) ?? []), tool]);
    return [];
  });
}

function overlap(a: Described, b: Described): number {
  const shared = [...a.terms].filter((term) => b.terms.has(term)).length;
  return shared / (a.terms.size + b.terms.size - shared);
}
