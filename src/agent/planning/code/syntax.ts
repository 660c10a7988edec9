// Reads the planner's lines into a JavaScript syntax tree. The code is never run.
import { type AnyNode, type Comment, type Pattern, parse, tokenizer } from 'acorn';
import { messageOf } from '../../../core/errors.js';
import { clip } from '../../../core/json.js';
import { dateSetters } from '../../../platform/expressions/methods.js';
import type { Redactor } from '../../../platform/redaction/redactor.js';

/** A mistake in one statement, which goes back to the model. */
export class CodeFault extends Error {}

export interface Program {
  source: string;
  statements: AnyNode[];
  comments: string[];
  problems: string[];
  /** Names that were declared twice, which is read as an assignment. */
  redeclared: Set<string>;
}

const maxSyntaxErrors = 20;
const maxSourceChars = 200_000;
const maxNesting = 150;
const options = { ecmaVersion: 2023, allowReturnOutsideFunction: true, allowAwaitOutsideFunction: true } as const;

/** A line that cannot be parsed is reported and left out, so that the faults of the other lines are found too. */
export function parseProgram(written: string[]): Program {
  const lines = written.flatMap((line) => line.split(/\r?\n/));
  const problems: string[] = [];
  const redeclared = new Set<string>();
  const mended = new Set<number>();
  const chars = lines.join('\n').length;
  if (chars > maxSourceChars) problems.push('The code is too long. Use a loop, or plan in parts.');
  // Each try reads the whole code again.
  for (
    let read = 0;
    problems.length < maxSyntaxErrors && chars <= maxSourceChars && read < 4 * maxSourceChars;
    read += chars + 2_000
  ) {
    const comments: Comment[] = [];
    try {
      const source = withSemicolons(lines.join('\n'));
      const program = parse(source, { ...options, onComment: comments });
      const statements = isTooDeep(program) ? [] : program.body;
      if (statements !== program.body) problems.push('The code is nested too deeply. Write it in shorter statements.');
      return { source, statements, comments: comments.map(({ value }) => value.trim()), problems, redeclared };
    } catch (error) {
      const reported = (error as { loc?: { line: number } }).loc?.line ?? lines.length;
      const at = lines.findLastIndex((line, index) => index < reported && line.trim() !== '');
      const line = lines[at];
      if (line === undefined) break;
      const [, again] = /'(.+)' has already been declared/.exec(messageOf(error)) ?? [];
      if (again) redeclared.add(again);
      const better = mended.has(at) ? line : again ? line.replace(/\b(const|let|var) /, '') : mend(line);
      mended.add(at);
      if (better === line) {
        const cause = messageOf(error).replace(/ \(\d+:\d+\)$/, '');
        problems.push(`This is not JavaScript (${cause}): ${clip(line.trim(), 200)}`);
      }
      lines[at] = better === line ? '' : better;
    }
  }
  if (problems.length === 0) problems.push('This is not JavaScript. Write plain statements, without numbers or marks.');
  return { source: '', statements: [], comments: [], problems, redeclared };
}

/** Without a semicolon, JavaScript would read a line that starts with a bracket as part of the one before. */
function withSemicolons(source: string): string {
  if (!/\n[[(]/.test(source)) return source;
  const pieces: string[] = [];
  const open: string[] = [];
  let [from, before] = [0, ''];
  try {
    for (const { type, start } of tokenizer(source, options)) {
      const { label } = type;
      const endsStatement = [')', ']', 'name', 'num', 'string', '`'].includes(before) && (open.at(-1) ?? '{') === '{';
      if (endsStatement && (label === '[' || label === '(') && source[start - 1] === '\n') {
        pieces.push(source.slice(from, start));
        from = start;
      }
      if (['(', '[', '{', '${'].includes(label)) open.push(before === 'if' || before === 'for' ? 'head' : label);
      before = [')', ']', '}'].includes(label) && open.pop() === 'head' ? 'head' : label;
    }
  } catch {
    // The parser reports it.
  }
  return [...pieces, source.slice(from)].join(';');
}

/** Slips that leave no doubt about the meaning: a comment as in Python, and a numbered line. */
function mend(line: string): string {
  return line.replace(/^\s*#/, '//').replace(/^\s*(\d+[.)]|[-*])\s+/, '');
}

const children = new WeakMap<AnyNode, AnyNode[]>();

export function childrenOf(node: AnyNode): AnyNode[] {
  let found = children.get(node);
  if (!found) {
    found = [];
    for (const value of Object.values(node))
      for (const child of Array.isArray(value) ? value : [value])
        if (typeof child?.type === 'string') found.push(child);
    children.set(node, found);
  }
  return found;
}

function isTooDeep(node: AnyNode, depth = 0): boolean {
  return depth > maxNesting || childrenOf(node).some((child) => isTooDeep(child, depth + 1));
}

export function someNode(node: AnyNode, test: (node: AnyNode) => boolean): boolean {
  return test(node) || childrenOf(node).some((child) => someNode(child, test));
}

export type FunctionNode = AnyNode & { type: 'ArrowFunctionExpression' | 'FunctionExpression' | 'FunctionDeclaration' };

export function isFunction(node: AnyNode | null | undefined): node is FunctionNode {
  return (
    node?.type === 'ArrowFunctionExpression' ||
    node?.type === 'FunctionExpression' ||
    node?.type === 'FunctionDeclaration'
  );
}

export function namesBoundBy(pattern: Pattern | AnyNode | null): string[] {
  if (pattern?.type === 'Identifier') return [pattern.name];
  if (pattern?.type === 'AssignmentPattern') return namesBoundBy(pattern.left);
  if (pattern?.type === 'Property') return namesBoundBy(pattern.value);
  if (pattern?.type === 'VariableDeclarator') return namesBoundBy(pattern.id);
  const isPattern = pattern && /Pattern|RestElement|VariableDeclaration/.test(pattern.type);
  return isPattern ? childrenOf(pattern).flatMap(namesBoundBy) : [];
}

export const mutators = ['push', 'sort', 'reverse', 'add', 'set', ...dateSetters];

/** The name of the method that the node calls. */
export function methodCalledBy(node: AnyNode): string | undefined {
  if (node.type !== 'CallExpression' || node.callee.type !== 'MemberExpression') return undefined;
  const { computed, property } = node.callee;
  return !computed && property.type === 'Identifier' ? property.name : undefined;
}

/** The list or object that the node changes in place. */
export function mutatedBy(node: AnyNode): AnyNode | undefined {
  if (node.type === 'CallExpression')
    return mutators.includes(methodCalledBy(node) ?? '')
      ? (node.callee as AnyNode & { type: 'MemberExpression' }).object
      : undefined;
  const target =
    node.type === 'AssignmentExpression' ? node.left : node.type === 'UpdateExpression' ? node.argument : undefined;
  return target?.type === 'MemberExpression' ? target.object : undefined;
}

/** The name with which a chain such as `a.b[c]` starts. */
export function rootName(node: AnyNode | undefined): string | undefined {
  return node?.type === 'MemberExpression'
    ? rootName(node.object)
    : node?.type === 'Identifier'
      ? node.name
      : undefined;
}

/** The names that get a new value somewhere in the node, and those whose value is changed in place. */
export function changesIn(whole: AnyNode): { assigned: Set<string>; mutated: Set<string> } {
  const [assigned, mutated] = [new Set<string>(), new Set<string>()];
  someNode(whole, (node) => {
    const root = rootName(mutatedBy(node));
    if (root) mutated.add(root);
    let target: AnyNode | null = null;
    if (node.type === 'AssignmentExpression') target = node.left;
    else if (node.type === 'UpdateExpression') target = node.argument;
    else if (node.type === 'VariableDeclaration' && node.kind === 'var') target = node;
    else if (node.type === 'ForOfStatement' && node.left.type !== 'VariableDeclaration') target = node.left;
    for (const name of namesBoundBy(target)) assigned.add(name);
    return false;
  });
  return { assigned, mutated };
}

const texts =
  /(?:(?<![\w$])([\w$]+)(['"]?\s*[:=]\s*))?('(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")|`(?:[^`\\]|\\.)*`|\/\/.*/g;
const opening = '{{\u{E000}';

/** Masks the strings and comments of a line. Masked as prose, `password: user.password` would pass for a secret. */
export async function maskCode(redactor: Redactor, line: string): Promise<string> {
  const found = [...line.matchAll(texts)];
  if (found.length === 0) return line;
  // A value that starts with "{{" is known to be a reference, and so is one that starts with "${".
  const values = found.map(([whole, key = '', , quoted]) => ({
    [key]: quoted?.slice(1, -1) ?? whole.replaceAll('${', opening),
  }));
  const masked = (await redactor.mask(values)).map((value) => Object.values(value)[0] ?? '');
  return line.replace(texts, (_, key = '', between = '', quoted?: string) => {
    const inside = masked.shift() ?? '';
    return quoted ? `${key}${between}${quoted[0]}${inside}${quoted[0]}` : inside.replaceAll(opening, '${');
  });
}
