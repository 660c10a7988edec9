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
