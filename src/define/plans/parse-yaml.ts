import {
  type Document,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  parseAllDocuments,
  type Scalar,
  visit,
  type YAMLError,
} from 'yaml';
import { ceilings } from '../../core/limits.js';
import { losesDigits } from '../../core/numerals.js';
import { quote } from '../../core/suggest.js';
import type { Path } from '../../platform/options.js';
import type { ParseResult } from './plan-file.js';

const quoteReferences = 'YAML reads braces as an object, so put a value with a reference in quotes: "{{steps.a}}".';

/** Signs in a line that the parser refused, and what they say of the cause. */
const hints: [sign: RegExp, hint: string][] = [
  [/^[^"']*\{\{|[:,[-]\s*!?\{\{/, quoteReferences],
  [/\u00A0/, 'The line has a no-break space, as from a web page. Type a plain space there.'],
  [/^```/, 'Remove the Markdown fence.'],
];

export function parseYaml(text: string): ParseResult {
  // The library's own search for repeated keys takes quadratic time.
  const documents = parseAllDocuments(text, { merge: true, prettyErrors: false, uniqueKeys: false });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) return { mistake: explain(error, text), offset: error.pos[0] };
  const [document, second] = documents.filter(({ contents }) => !isScalar(contents) || contents.value !== null);
  if (second) return { mistake: 'A second document starts here. Keep one in a file.', offset: second.range[0] };
  const misreading = document && findMisreading(document, text);
  if (misreading) return misreading;
  return { value: document?.toJS({ maxAliasCount: 10_000 }), offsetOf: (path) => offsetIn(document?.contents, path) };
}

function offsetIn(root: unknown, path: Path): number {
  let node = root;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const mark = pair?.key ?? node;
    if (isNode(mark)) offset = mark.range?.[0] ?? offset;
  }
  return offset;
}

function explain({ code, message, pos: [offset] }: YAMLError, text: string): string {
  if (code === 'RESOURCE_EXHAUSTION') return `This is nested more than ${ceilings.nesting} levels deep. Flatten it.`;
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset - 1) + 1).split('\n', 1);
  const hint = hints.find(([sign]) => sign.test(line))?.[1] ?? `The line is ${quote(line)}.`;
  return `This is not YAML: ${message}. ${hint}`;
}

/** Legal YAML that does not mean what its author did. */
function findMisreading(document: Document, text: string): ParseResult | undefined {
  let found: ParseResult | undefined;
  visit(document, {
    Node(_key, node) {
      found = misreadingOf(node, text);
      return found && visit.BREAK;
    },
  });
  return found;
}

function misreadingOf(node: Node, text: string): ParseResult | undefined {
  const at = ({ range }: Node, mistake: string): ParseResult => ({ mistake, offset: range?.[0] ?? 0 });
  if (node.tag?.startsWith('!')) return at(node, 'YAML reads "!" as a tag. Put the whole value in quotes.');
  if (isScalar(node) && typeof node.value === 'number') {
    const { source = '', value } = node;
    const isWhole = /^[-+]?(\d+|0x[\da-f]+|0o\d+)$/i.test(source);
    const isCode = /^(0\d|\+\d{7})\d*$/.test(source);
    if (isCode || losesDigits(source) || (isWhole && !Number.isSafeInteger(value)))
      return at(node, `YAML reads ${source} as the number ${value}. Put it in quotes.`);
  }
  const lost = isScalar(node) && lostToComment(node, text);
  if (lost) {
    const remedy = 'Put the whole value in quotes or, if it is a comment, a space after the "#".';
    return at(node, `YAML reads ${quote(lost)} as the start of a comment. ${remedy}`);
  }
  const keys = new Set<string>();
  for (const { key } of isMap(node) ? node.items : []) {
    if (isCollection(key)) return at(node, quoteReferences);
    if (!isScalar(key) || key.source === '<<') continue;
    const name = String(key.value);
    if (keys.has(name)) return at(key, `The key ${quote(name)} is there twice. Remove one.`);
    keys.add(name);
  }
  return undefined;
}

/** The word with "#" that was probably meant as text: in place of a value, within a sentence, or before a number. */
function lostToComment({ type, value, source = '', range }: Scalar, text: string): string | undefined {
  if (type !== 'PLAIN' || !range) return undefined;
  const tag = /[ \t]*(#[\p{L}\p{N}]+)/uy;
  tag.lastIndex = range[1];
  const word = tag.exec(text)?.[1];
  if (!word || source === '') return word;
  return typeof value === 'string' && (value.includes(' ') || /^#\d/.test(word)) ? word : undefined;
}
