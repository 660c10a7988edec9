// A model says that it fell short with a tag at the end of the answer that it writes anyway, which costs no further call.
import type { Shortfall } from '../../core/events.js';

const opening = '<unmet';
const closedMark = /^<unmet(?:\s+goal=["']?([^"'>]{0,200})["']?)?\s*>([\s\S]*?)<\/unmet>$/;
const openMark = /^<unmet(?:\s+goal=["']?([^"'>]{0,200})["']?)?\s*>([^<\n]*)$/;
const maxMarks = 50;

export function unmetRule(subject: string, withGoals: boolean = false): string {
  const mark = withGoals ? '<unmet goal="its ID">why</unmet> for each goal that was missed' : '<unmet>why</unmet>';
  return `Only if ${subject} was not achieved in full, end your reply with a line ${mark}. The reader does not see that line. Leave it out where you only wait for the user to confirm or to say more.`;
}

/** Parts a reply into the answer and the marks at its end. A tag anywhere else may be a quotation, and stays. */
export function readMarks(reply: string): { answer: string; unmet: Shortfall[] } {
  const unmet: Shortfall[] = [];
  let answer = reply;
  for (let at = answer.lastIndexOf(opening); at >= 0 && unmet.length < maxMarks; at = answer.lastIndexOf(opening)) {
    const tail = answer.slice(at).trimEnd();
    const startsLine = at === 0 || answer[at - 1] === '\n';
    const mark = closedMark.exec(tail) ?? (startsLine ? openMark.exec(tail) : null);
    if (!mark) break;
    unmet.unshift({ goal: mark[1] || undefined, why: mark[2]?.trim() || 'The model said so, and gave no reason.' });
    answer = answer.slice(0, at).trimEnd();
  }
  // A reply of marks alone still tells the reader why.
  return { answer: answer.trim() || unmet.length === 0 ? answer : unmet.map(({ why }) => why).join(' '), unmet };
}

/** How much of an unfinished reply is sure to be answer: all that comes before a possible mark and its white space. */
export function lengthBeforeMark(text: string): number {
  const marked = text.indexOf(opening);
  const last = text.lastIndexOf('<');
  const end = marked >= 0 ? marked : last >= 0 && opening.startsWith(text.slice(last)) ? last : text.length;
  return text.slice(0, end).trimEnd().length;
}
