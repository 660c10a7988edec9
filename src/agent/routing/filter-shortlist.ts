import type { Tool } from '../../define/tools/tool.js';
import { interleave } from '../../platform/search/ranking.js';
import { termsOf } from '../../platform/search/terms.js';
import { clausesOf } from './clauses.js';
import { byDomain } from './domains.js';

export const maxChosen = 12;

export interface FilteredShortlist {
  kept: Tool[];
  removed: { tool: string; rule: 'notFor' | 'failures' | 'room' }[];
}

/** Applies the fixed rules to a shortlist. `failures` counts the task's failed attempts by tool name. */
export function filterShortlist(shortlist: Tool[], need: string, failures: Map<string, number>): FilteredShortlist {
  const clauses = clausesOf(need).map((clause) => new Set(termsOf(clause)));
  const failuresOf = (tool: Tool): number => failures.get(tool.name) ?? 0;
  const fitting = shortlist.filter((tool) => !isRuledOut(tool, clauses));
  // Domains take turns, so that one cannot crowd out another that the need also touches.
  const fair = fitting.length > maxChosen ? interleave([...byDomain(fitting).values()]) : fitting;
  const kept = fair.toSorted((a, b) => failuresOf(a) - failuresOf(b)).slice(0, maxChosen);
  const removed = shortlist
    .filter((tool) => !kept.includes(tool))
    .map((tool): FilteredShortlist['removed'][number] => {
      if (!fitting.includes(tool)) return { tool: tool.name, rule: 'notFor' };
      return { tool: tool.name, rule: failuresOf(tool) > 0 ? 'failures' : 'room' };
    });
  return { kept, removed };
}

/** A clause of the need has every word of a case in `notFor`, and no other clause asks for the tool. */
function isRuledOut(tool: Tool, clauses: Set<string>[]): boolean {
  const purpose = new Set(termsOf(`${tool.name} ${tool.description} ${tool.useWhen ?? ''}`));
  const cases = (tool.notFor ?? '')
    .split(/[.,;:(\n。；，]|\bor\b/i)
    .map(termsOf)
    // Words that also describe the tool cannot tell a wrong use from a right one.
    .filter((terms) => terms.some((term) => !purpose.has(term)));
  const others = clauses.filter((clause) => !cases.some((terms) => terms.every((term) => clause.has(term))));
  const name = termsOf(tool.name);
  return others.length < clauses.length && !others.some((clause) => name.some((term) => clause.has(term)));
}
