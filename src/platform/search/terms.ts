import { stemmer } from 'stemmer';

// Words such as "on", "off", "up" and "all" stay: they tell `turn_on` from `turn_off`.
const stopWords = new Set(
  `a about also am an and any are as at be been being but by can could d did do does for from had has have he her here
  him his how i if in into is it its just ll m may me might must my of or our please re s shall she should so some such
  t than that the their them then there these they this those to us ve was we were what when where which while who whom
  why will with would you your`.split(/\s+/),
);

const unspaced = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}`;
const letter = String.raw`[\p{L}\p{M}]`;
const runs = new RegExp(String.raw`((?:(?=[${unspaced}])${letter})+)|(?:(?![${unspaced}])${letter})+|\p{N}+`, 'gu');
const caseChange = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const maxWordLength = 40;

/** The searchable terms of a text, in order: stems of words, and pairs of characters where a script has no spaces. */
export function termsOf(text: string): string[] {
  const plain = text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .normalize('NFC');
  return [...plain.matchAll(runs)].flatMap(([run, isUnspaced]) => (isUnspaced ? pairsOf(run) : stemsOf(run)));
}

/** "GitHub" gives "git", "hub" and "github", so that it is found however it is written. */
function stemsOf(run: string): string[] {
  const pieces = run.split(caseChange);
  return (pieces.length > 1 ? [...pieces, run] : pieces)
    .map((word) => word.toLowerCase())
    .filter((word) => word.length <= maxWordLength && !stopWords.has(word))
    .map((word) => stemmer(word));
}

function pairsOf(run: string): string[] {
  const characters = [...run];
  return characters.length === 1 ? characters : characters.slice(1).map((next, at) => characters[at] + next);
}
