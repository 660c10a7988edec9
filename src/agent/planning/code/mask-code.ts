import type { Redactor } from '../../../platform/redaction/redactor.js';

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
