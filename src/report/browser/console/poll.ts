import { escapeControls } from '../../escape.js';
import { el } from '../dom.js';

const retryAfter = 3_000;
const problems = new Map<object, string>();

/** Says why what the page shows may be out of date. */
export const banner = el('p', { class: 'banner', role: 'status' });

function setProblem(owner: object, message?: string): void {
  if (message === undefined) problems.delete(owner);
  else problems.set(owner, message);
  const text = escapeControls([...new Set(problems.values())].join(' '));
  if (banner.textContent !== text) banner.textContent = text;
}

/**
 * Runs `look` again and again while the page is visible. It returns the milliseconds until its next turn, or nothing to
 * stop. The function that this returns brings the next turn forward.
 */
export function poll(signal: AbortSignal, look: () => Promise<number | undefined>): () => void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  let [isLooking, isWanted] = [false, false];
  const turn = async (): Promise<void> => {
    clearTimeout(timer);
    isWanted = isLooking;
    if (isLooking || signal.aborted) return;
    isLooking = true;
    let delay: number | undefined = retryAfter;
    try {
      delay = await look();
      setProblem(look);
    } catch (error) {
      if (!signal.aborted) setProblem(look, (error as Error).message);
    }
    isLooking = false;
    if (isWanted) delay = 0;
    if (delay !== undefined) timer = setTimeout(() => document.hidden || turn(), delay);
  };
  document.addEventListener('visibilitychange', () => document.hidden || turn(), { signal });
  signal.addEventListener('abort', () => setProblem(look));
  // Later, so that `look` can use what this returns.
  queueMicrotask(turn);
  return () => void turn();
}
