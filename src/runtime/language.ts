export function isChinese(text: string): boolean {
  const han = text.match(/\p{Script=Han}/gu)?.length ?? 0;
  const words = text.match(/[A-Za-z][!-~]*/g)?.length ?? 0;
  return han > words && !/[\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}]/u.test(text);
}

/** Tells a model which language to write in. A weak one follows this best when it is told in that language. */
export function languageRule(goal: string): string {
  return isChinese(goal)
    ? 'Write for people in Chinese (中文), unless the request asks for another. 除非请求另有要求，请用中文回答。'
    : 'Write for people in the language that the request is written in, unless the request asks for another.';
}

/** Text without the case, spacing and punctuation that a copy may change. */
export function lettersOf(text: string): string {
  return text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, '');
}
