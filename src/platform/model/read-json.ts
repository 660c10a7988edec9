import { jsonrepair } from 'jsonrepair';
import type { Json } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { parseExactJson } from '../../core/numerals.js';

type JsonResult = { ok: true; value: Json } | { ok: false; problem: string };

const maxRepairChars = 200_000;
const cutOffProblem = 'The JSON was cut off before its end. Write it again, whole and shorter.';
const refuse = (problem: string): JsonResult => ({ ok: false, problem });

/** Reads the one JSON value in a model's text. What was cut off is never repaired: `{"amount": 12` may be 1200. */
export function readJson(text: string, { cutOff = false }: { cutOff?: boolean } = {}): JsonResult {
  const answer = withoutThinking(text).trim();
  const scalar = /^[{[]/.test(answer) ? undefined : parseFencedJson(answer);
  if (scalar !== undefined && (scalar === null || typeof scalar !== 'object')) {
    return cutOff ? refuse(cutOffProblem) : { ok: true, value: scalar };
  }

  const spans = findSpans(answer);
  if (typeof spans === 'string') return refuse(spans);
  const fenced = spans.filter((span) => span.isFenced);
  const objects = spans.filter((span) => span.text.startsWith('{'));
  const likeliest = [fenced, objects, spans].find((group) => group.length > 0) ?? [];
  const [candidate, ...others] = new Set(likeliest.map((span) => span.text));
  if (cutOff && candidate !== answer) return refuse(cutOffProblem);
  if (candidate === undefined) return refuse('The reply has no JSON in it.');
  if (others.length > 0) return refuse('The reply has several JSON values. Give exactly one.');

  const value = parseExactJson(candidate) ?? (cutOff ? undefined : repair(candidate));
  return value === undefined ? refuse('The reply is not valid JSON.') : { ok: true, value };
}

/** Like `parseExactJson`, but allows a Markdown code fence around the JSON, untagged or tagged `json` by default. */
export function parseFencedJson(text: string, { anyTag = false }: { anyTag?: boolean } = {}): Json | undefined {
  return parseExactJson(text.trim().replace(anyTag ? /^```\w*|```$/g : /^```(?:json)?|```$/g, ''));
}

function repair(text: string): Json | undefined {
  try {
    return text.length > maxRepairChars ? undefined : parseExactJson(jsonrepair(text));
  } catch {
    return undefined;
  }
}

/** Finds the outermost bracketed spans that start like JSON. Returns a problem if one of them is malformed. */
function findSpans(text: string): { text: string; isFenced: boolean }[] | string {
  const opening = /\{\s*(?:["'“}]|\/[/*]|[\w$]+\s*(?::|$)|$)|\[\s*(?:[-\d"'{[\]]|true|false|null|$)/g;
  const spans = [];
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const start = match.index;
    const end = findEnd(text, start);
    if (typeof end === 'string') return end;
    const isFenced = /```(?:json\w?)?\s*$/i.test(text.slice(Math.max(0, start - 20), start));
    spans.push({ text: text.slice(start, end), isFenced: isFenced && /^\s*```/.test(text.slice(end, end + 20)) });
    opening.lastIndex = end;
  }
  return spans;
}

function findEnd(text: string, start: number): number | string {
  const closers: string[] = [];
  let quote: string | undefined;
  let previous = '';
  for (let index = start; index < text.length; index += 1) {
    const char = text.charAt(index);
    if (quote) {
      if (char === '\\') index += 1;
      else if (char === quote) quote = undefined;
    } else if (char === '"' || (char === "'" && '{[,:'.includes(previous))) {
      quote = char;
    } else if (char === '{' || char === '[') {
      closers.push(char === '{' ? '}' : ']');
      if (closers.length > ceilings.nesting) return `The JSON is nested more than ${ceilings.nesting} levels deep.`;
    } else if (char === '}' || char === ']') {
      if (closers.pop() !== char) return 'The brackets of the JSON do not match.';
      if (closers.length === 0) return index + 1;
    }
    if (char > ' ') previous = char;
  }
  return cutOffProblem;
}

const tags = ['think', 'thinking', 'thought', 'reasoning'];
const maxClosingTagChars = '</reasoning>'.length;

/** A streaming filter that drops the think blocks at the start of a text. Later tags are part of the answer. */
export function thinkingFilter(): (piece: string, isLast?: boolean) => string {
  let held = '';
  let closing: string | undefined;
  let hasThought = false;
  let isAnswering = false;

  return (piece, isLast = false) => {
    if (isAnswering) return piece;
    held += piece;
    for (;;) {
      if (closing) {
        const end = held.indexOf(closing);
        held = end < 0 ? held.slice(-maxClosingTagChars) : held.slice(end + closing.length);
        if (end < 0) return '';
        closing = undefined;
        hasThought = true;
      }
      const start = held.trimStart();
      const tag = tags.find((name) => start.startsWith(`<${name}>`));
      if (tag) {
        closing = `</${tag}>`;
        held = start;
      } else if (!isLast && tags.some((name) => `<${name}>`.startsWith(start))) {
        return '';
      } else {
        isAnswering = true;
        return hasThought ? start : held;
      }
    }
  };
}

export function withoutThinking(text: string): string {
  const answer = thinkingFilter()(text, true);
  // Some chat templates put the opening tag in the prompt, so that the reply has only the closing one.
  const end = answer.search(/^<\/think>|<\/think>(?=[\r\n{])/m);
  if (end < 0 || /^\s*[{["`]|<think>/.test(answer.slice(0, end))) return answer;
  return answer.slice(end + '</think>'.length).trimStart();
}
