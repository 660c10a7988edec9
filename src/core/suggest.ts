import { clip, isObject } from './json.js';

const namesShown = 20;

/** The sentence that follows an unknown name: the one that was probably meant, else those that there are. */
export function suggest(name: string, known: string[]): string {
  const meant = closest(name, known);
  if (meant !== undefined) return ` Did you mean ${quote(meant)}?`;
  return known.length === 0 ? ' There are none.' : ` Known: ${listNames(known)}.`;
}

/** The known name that `name` is a slip for, if any. Case, dashes and underscores don't count. */
export function closest(name: string, known: string[]): string | undefined {
  const typed = plain(name);
  let allowed = Math.min(3, Math.floor((typed.length + 1) / 4));
  let best: string | undefined;
  for (const candidate of known) {
    const edits = editsBetween(typed, plain(candidate), allowed);
    if (edits > allowed) continue;
    best = candidate;
    allowed = edits - 1;
  }
  return best;
}

export function listNames(names: string[]): string {
  const shown = names.slice(0, namesShown).map((name) => quote(name).slice(1, -1));
  return shown.join(', ') + (names.length > namesShown ? ` and ${names.length - namesShown} more` : '');
}

/** Someone's text for a message: short, on one line and in quotes. */
export function quote(text: string): string {
  return JSON.stringify(clip(text, 100));
}

export function describeValue(value: unknown): string {
  if (typeof value === 'string') return quote(value);
  if (typeof value === 'function') return 'a function';
  if (Array.isArray(value)) return value.length === 0 ? 'an empty list' : 'a list';
  return isObject(value) ? 'an object' : clip(String(value), 100);
}

function plain(name: string): string {
  return name
    .slice(0, 100)
    .toLowerCase()
    .replace(/[\s_-]/g, '');
}

/** Edit distance, with a swap of neighbours as one edit. It gives up, with some larger number, past `allowed`. */
function editsBetween(a: string, b: string, allowed: number): number {
  if (Math.abs(a.length - b.length) > allowed) return allowed + 1;
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  if (same === a.length || same === b.length) return Math.abs(a.length - b.length);
  const after = (inA: number, inB: number): number =>
    1 + editsBetween(a.slice(same + inA), b.slice(same + inB), allowed - 1);
  const swapped = a[same] === b[same + 1] && a[same + 1] === b[same];
  return Math.min(after(1, 1), after(1, 0), after(0, 1), swapped ? after(2, 2) : allowed + 1);
}
