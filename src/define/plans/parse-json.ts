import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { losesDigits } from '../../core/numerals.js';
import { quote } from '../../core/suggest.js';
import type { ParseResult } from './plan-file.js';

/** JSON as editors allow it, with comments and trailing commas. */
export function parseText(text: string): ParseResult {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (first) {
    const cause = printParseErrorCode(first.error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    const found = text.slice(first.offset, first.offset + first.length);
    const hint = text.startsWith('{{', first.offset - 1) ? ' Put a reference in quotes.' : '';
    return {
      mistake: `This is not JSON: ${cause} at ${found ? quote(found) : 'the end'}.${hint}`,
      offset: first.offset,
    };
  }
  return (tree && findLoss(tree, text)) ?? { value: tree && structuredClone(getNodeValue(tree)) };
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
