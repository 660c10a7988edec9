// Reads the files of plans, templates and cases.
import { readFile, stat } from 'node:fs/promises';
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { messageOf, YnuoError } from '../../core/errors.js';
import { ceilings } from '../../core/limits.js';
import { losesDigits } from '../../core/numerals.js';
import { quote } from '../../core/suggest.js';
import type { Path } from '../../platform/options.js';

interface Parsed {
  value: unknown;
  /** Where a path leads in the text, or as far as it can be followed. */
  offsetOf(path: Path): number;
}

/** What a file's parser makes of it: a value, or the first mistake and the offset at which it stands. */
export type ParseResult = Parsed | { mistake: string; offset: number };

/** Room for the indentation and comments of the largest plan. */
const maxFileBytes = 4 * ceilings.requestBytes;

/** Reads a plan or a template. */
export async function readPlanFile(path: string): Promise<unknown> {
  const { value } = await parseFile(path, await readText(path));
  if (value !== undefined && value !== null) return value;
  throw new YnuoError('bad_plan_file', `${path} is empty. A plan needs a list of "steps".`);
}

/** As JSON where the file's name says so, else as YAML. */
export async function parseFile(path: string, text: string): Promise<Parsed> {
  const parse = /\.jsonc?$/i.test(path) ? parseJson : (await import('./parse-yaml.js')).parseYaml;
  let parsed: ParseResult;
  try {
    parsed = parse(text);
  } catch (error) {
    const cause =
      error instanceof RangeError ? `It is nested more than ${ceilings.nesting} levels deep` : messageOf(error);
    throw new YnuoError('bad_plan_file', `${path} cannot be read. ${cause}.`);
  }
  if ('mistake' in parsed) {
    const lines = text.slice(0, parsed.offset).split('\n');
    const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
    throw new YnuoError('bad_plan_file', `${path}, ${place}: ${parsed.mistake}`);
  }
  return parsed;
}

const remedies: Record<string, string> = {
  ENOENT: 'There is no such file. A relative path starts at the current folder.',
  EISDIR: 'It is a folder. Name a JSON or YAML file.',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'It is not UTF-8 text. Save it as UTF-8.',
};

export async function readText(path: string): Promise<string> {
  try {
    if ((await stat(path)).size > maxFileBytes)
      throw new Error(`It is larger than ${maxFileBytes} bytes. Split the task.`);
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path)).replace(/\r\n?/g, '\n');
  } catch (error) {
    const remedy = remedies[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new YnuoError('bad_plan_file', `${path} cannot be read. ${remedy}`);
  }
}

/** JSON as editors allow it, with comments and trailing commas. */
export function parseJson(text: string): ParseResult {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (first) {
    const cause = printParseErrorCode(first.error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    const found = text.slice(first.offset, first.offset + first.length);
    const fence = found.startsWith('```') ? ' Remove the Markdown fence.' : '';
    const hint = text.startsWith('{{', first.offset - 1) ? ' Put a reference in quotes.' : fence;
    return {
      mistake: `This is not JSON: ${cause} at ${found ? quote(found) : 'the end'}.${hint}`,
      offset: first.offset,
    };
  }
  const offsetOf = (path: Path): number =>
    (tree && findNodeAtLocation(tree, [...path])?.offset) ?? (path.length > 0 ? offsetOf(path.slice(0, -1)) : 0);
  return (tree && findLoss(tree, text)) ?? { value: tree && structuredClone(getNodeValue(tree)), offsetOf };
}

/** Finds what parsing would silently drop: the first of two equal keys, or the last digits of a long number. */
function findLoss(node: Node, text: string): ParseResult | undefined {
  if (node.type === 'number') {
    const digits = text.slice(node.offset, node.offset + node.length);
    if (losesDigits(digits) || (/^-?\d+$/.test(digits) && !Number.isSafeInteger(node.value))) {
      return { mistake: `${digits} is too long for a number. Put it in quotes.`, offset: node.offset };
    }
  }
  const keys = new Set<string>();
  for (const child of node.children ?? []) {
    if (child.type === 'property') {
      const key: string = child.children?.[0]?.value;
      if (keys.has(key)) return { mistake: `The key ${quote(key)} is there twice. Remove one.`, offset: child.offset };
      keys.add(key);
    }
    const loss = findLoss(child, text);
    if (loss) return loss;
  }
  return undefined;
}
