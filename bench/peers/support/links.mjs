// The work that every contender does: follow chains of links. Only a call of the tool tells the next link.
import { createHash, pbkdf2Sync } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

export const instructions = 'Follow links for the user.';
export const toolName = 'follow_link';
export const toolDescription = 'Opens a link, and gives its text and the next link.';

const words = 'river stone garden window market letter summer bridge forest table paper light road field house cloud';
const wordList = words.split(' ');

const digest = (text, outputLength) => [...createHash('shake256', { outputLength }).update(text).digest()];

function linkAt(chain, depth, after) {
  const letters = digest(`${chain} ${after}`, 5).map((byte) => String.fromCharCode(97 + (byte % 26)));
  return `link-${chain}-${depth}-${letters.join('')}`;
}

export const linkPattern = /link-(\d+)-(\d+)-[a-z]{5}/g;

export function linksIn(text) {
  const matches = [...text.matchAll(linkPattern)];
  return matches.map(([link, chain, depth]) => ({ link, chain: Number(chain), depth: Number(depth) }));
}

export function nextLink(link) {
  const [{ chain, depth }] = linksIn(link);
  return linkAt(chain, depth + 1, link);
}

export const firstLinks = (task, chains) => Array.from({ length: chains }, (_, chain) => linkAt(chain, 0, task));

export const goalOf = ({ links, length }) =>
  `Follow each of these links ${length} times, and name the last link of each: ${links.join(' ')}`;

const hash = (rounds) => pbkdf2Sync('link', 'salt', rounds, 32, 'sha256');

/** A fixed amount of work, since a tool that watched the clock would do less on a core that it has to share. */
export function hashRoundsFor(processorMs) {
  const rounds = 2_000_000;
  const before = process.cpuUsage();
  hash(rounds);
  const { user, system } = process.cpuUsage(before);
  return Math.round((rounds * processorMs * 1_000) / (user + system));
}

/** `settings` is read at each call. With a `gate`, a call first waits for that URL to answer. */
export function linkTool(settings, calls = []) {
  return async ({ link }) => {
    const { toolMs = 0, resultBytes = 0, hashRounds, gate } = settings;
    if (gate) await fetch(`${gate}/${process.pid}/${link}`);
    if (toolMs) await sleep(toolMs);
    if (hashRounds) hash(hashRounds);
    calls.push(link);
    // No two texts are alike, so no store saves space by keeping one copy.
    const text = digest(link, Math.ceil(resultBytes / 5)).map((byte) => wordList[byte % wordList.length]);
    return { next: nextLink(link), text: text.join(' ').slice(0, resultBytes) };
  };
}
