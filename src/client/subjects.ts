// The history of a short workflow holds what it read or wrote. Its memo says whose that was, so that `erase` finds it.
import { isObject } from '../core/json.js';
import { digest } from '../platform/digest.js';

/** Temporal warns of a memo above 2 KB. Without the memo, `erase` reads the workflow's input. */
const maxInMemo = 80;

export function subjectOf(kind: 'task' | 'principal', id: string): string {
  return digest(kind, id).slice(0, 20);
}

/** The tasks and the principal that the input of a served activity names. */
export function subjectsOf(input: unknown): string[] {
  if (!isObject(input)) return [];
  const { principal, cursors, result } = input;
  const taskIds = [input, result, ...(Array.isArray(cursors) ? cursors : [])].map(
    (part) => isObject(part) && part.taskId,
  );
  const named = (kind: 'task' | 'principal', ids: unknown[]): string[] =>
    ids.flatMap((id) => (typeof id === 'string' ? [subjectOf(kind, id)] : []));
  return [
    ...new Set([...named('task', taskIds), ...named('principal', [isObject(principal) ? principal.id : principal])]),
  ];
}

/** Stands for whomever a read may find, where its input names nobody. */
export const anyone = 'anyone';
const searches = ['listTasks', 'readAudit', 'traceCall', 'readInbox', 'searchTasks', 'findUnended'];

export function memoAbout(input: unknown, activity = ''): { about: string[] } | undefined {
  const about = subjectsOf(input);
  if (about.length === 0 && searches.includes(activity)) return { about: [anyone] };
  return about.length <= maxInMemo ? { about } : undefined;
}
