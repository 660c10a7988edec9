// Reads the planner's lines into a JavaScript syntax tree. The code is never run.
import { type AnyNode, type Comment, parse } from 'acorn';
import { messageOf } from '../../../core/errors.js';
import { clip } from '../../../core/json.js';

/** A mistake in one statement, which goes back to the model. */
export class CodeFault extends Error {}

export interface Program {
  source: string;
  statements: AnyNode[];
  comments: string[];
  problems: string[];
}

const maxSyntaxErrors = 20;
const maxSourceChars = 200_000;

/** A line that cannot be parsed is reported and left out, so that the faults of the other lines are found too. */
export function parseProgram(written: string[]): Program {
  const lines = written.flatMap((line) => line.split(/\r?\n/));
  const problems: string[] = [];
  if (lines.join('').length > maxSourceChars) problems.push('The code is too long. Use a loop, or plan in parts.');
  const mended = new Set<number>();
  while (problems.length < maxSyntaxErrors && lines.join('').length <= maxSourceChars) {
    const source = lines.map((line, at) => (startsStatement(line, lines[at - 1]) ? `;${line}` : line)).join('\n');
    const comments: Comment[] = [];
    try {
      const options = { allowReturnOutsideFunction: true, allowAwaitOutsideFunction: true, onComment: comments };
      const { body } = parse(source, { ecmaVersion: 2022, ...options });
      return { source, statements: body, comments: comments.map(({ value }) => value.trim()), problems };
    } catch (error) {
      const reported = (error as { loc?: { line: number } }).loc?.line ?? lines.length;
      const at = lines.findLastIndex((line, index) => index < reported && line.trim() !== '');
      const line = lines[at];
      if (line === undefined) break;
      const better = mended.has(at) ? line : mend(line, messageOf(error));
      mended.add(at);
      if (better === line) {
        const cause = messageOf(error).replace(/ \(\d+:\d+\)$/, '');
        problems.push(`This is not JavaScript (${cause}): ${clip(line.trim(), 200)}`);
      }
      lines[at] = better === line ? '' : better;
    }
  }
  return { source: '', statements: [], comments: [], problems };
}

/** Without a semicolon, JavaScript would read such a line as part of the one before. */
function startsStatement(line: string, before = ''): boolean {
  return /^[[(]/.test(line) && /[)\]\w'"]\s*$/.test(before) && !/^\s*(if|for|else)\b/.test(before);
}

/** Slips that leave no doubt about the meaning: a comment as in Python, a numbered line, a name declared again. */
function mend(line: string, error: string): string {
  if (error.includes('already been declared')) return line.replace(/\b(const|let|var) /, '');
  return line.replace(/^\s*#/, '//').replace(/^\s*(\d+[.)]|[-*])\s+/, '');
}

export function someNode(node: unknown, test: (node: AnyNode) => boolean): boolean {
  if (typeof node !== 'object' || node === null) return false;
  if ('type' in node && test(node as AnyNode)) return true;
  return Object.values(node).some((child) => someNode(child, test));
}
