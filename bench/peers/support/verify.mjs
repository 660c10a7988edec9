import { linksIn, nextLink } from './links.mjs';

function walk(link, length) {
  const path = [link];
  while (path.length <= length) path.push(nextLink(path.at(-1)));
  return path;
}

/** Throws unless each call was made exactly once, and each answer names every chain's last link and invents none. */
export function verify(name, tasks, { answers, calls }) {
  const paths = tasks.map(({ links, length }) => links.map((link) => walk(link, length)));
  const due = paths.flat().flatMap((path) => path.slice(0, -1));
  if (String(calls.toSorted()) !== String(due.toSorted())) {
    throw new Error(`${name} made ${calls.length} tool calls, which are not the ${due.length} of the job`);
  }
  let named = 0;
  for (const [index, answer] of answers.entries()) {
    const last = paths[index].map((path) => path.at(-1));
    const given = new Set(linksIn(String(answer)).map(({ link }) => link));
    const real = new Set(paths[index].flat());
    const right = last.filter((link) => given.has(link)).length;
    if (right < last.length || [...given].some((link) => !real.has(link))) {
      throw new Error(`${name} gave a wrong answer: ${String(answer).slice(0, 200)}`);
    }
    named += right;
  }
  return { named };
}
