// What a real model wrote to Ynuo in the timed jobs. `record.mjs` writes the file, and the scripted model repeats it.
import { readFileSync } from 'node:fs';
import { linkPattern, linksIn } from './links.mjs';

export const repliesFile = new URL('../replies.json', import.meta.url);
export const recorded = JSON.parse(readFileSync(repliesFile, 'utf8'));

export const jobKey = ({ chains = 1, length }) => `${chains} x ${length}`;
export const kindOf = (body) => body.response_format?.json_schema?.name ?? 'text';
export const textOf = (body) =>
  body.messages
    .map(({ content }) => (typeof content === 'string' ? content : JSON.stringify(content ?? '')))
    .join('\n');

/** A recorded reply with this task's links in place of its own. The model knows a link only if the prompt shows it. */
export function withLinksOf(prompt, reply) {
  const shown = new Map(linksIn(prompt).map(({ link, chain, depth }) => [`${chain}-${depth}`, link]));
  return reply.replace(linkPattern, (link, chain, depth) => {
    if (!shown.has(`${chain}-${depth}`))
      throw new Error(`the prompt lacks the recorded ${link}. Record the replies again`);
    return shown.get(`${chain}-${depth}`);
  });
}
