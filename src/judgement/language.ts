export function isChinese(text: string): boolean {
  const han = text.match(/\p{Script=Han}/gu)?.length ?? 0;
  const words = text.match(/[A-Za-z][!-~]*/g)?.length ?? 0;
  return han > words && !/[\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}]/u.test(text);
}

/** Tells a model which language to write in. A weak one follows a named language better than "the same". */
export function languageRule(goal: string): string {
  const language = isChinese(goal) ? 'Chinese (中文)' : 'the language that the request is written in';
  return `Write for people in ${language}, unless the request asks for another.`;
}
