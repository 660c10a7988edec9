// One scripted model for all contenders. It knows a link only if the prompt shows it.
import { startChatServer } from './chat-server.mjs';
import { codeMode } from './contenders.mjs';
import { linksIn, toolName } from './links.mjs';
import { jobKey, kindOf, recorded, textOf, withLinksOf } from './replies.mjs';

function furthestLinks(text) {
  const furthest = new Map();
  for (const seen of linksIn(text))
    if (seen.depth >= (furthest.get(seen.chain)?.depth ?? 0)) furthest.set(seen.chain, seen);
  return [...furthest.values()];
}

/** For the warm-up and the jobs that aren't timed: a call a line. A model writes the answer from single calls' results. */
function plan(links, length) {
  const name = (chain, depth) => `r${chain * length + depth + 1}`;
  const calls = links.flatMap((link, chain) =>
    Array.from({ length }, (_, depth) => {
      const target = depth ? `${name(chain, depth - 1)}.next` : `'${link}'`;
      return `${name(chain, depth)} = ${toolName}({link: ${target}})`;
    }),
  );
  const last = links.map((_, chain) => `\${${name(chain, length - 1)}.next}`).join(' ');
  return { code: length === 1 ? calls : [...calls, `return \`The last links: ${last}\``], answer: '' };
}

const review = {
  reason: 'The links so far have opened.',
  onCourse: true,
  unneeded: [],
  betterWay: '',
  confidence: 0.9,
};

/** `written` gives the next recorded reply of a kind. Where there is none, as in a loop of calls, the reply is the shortest. */
function reply(body, length, written) {
  const [kind, prompt] = [kindOf(body), textOf(body)];
  const furthest = furthestLinks(prompt);
  const open = furthest.filter(({ depth }) => depth < length).map(({ link }) => link);
  if (open.length > 0 && body.tools?.some((tool) => tool.function.name === toolName)) {
    return { toolCalls: open.map((link) => ({ name: toolName, args: JSON.stringify({ link }) })) };
  }
  const real = written(kind);
  if (real) return { text: withLinksOf(prompt, real) };
  if (kind === 'review') return { text: JSON.stringify(review) };
  if (kind === 'plan') return { text: JSON.stringify(plan(open, length)) };
  if (kind !== 'text') throw new Error(`it has no reply of the kind "${kind}"`);
  const last = furthest.filter(({ depth }) => depth === length).map(({ link }) => link);
  return { text: `The last links: ${last.join(' ')}` };
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** A provider reads the tools first and then the messages, and its cache serves as much as repeats from the start. */
function repeatedShare(bodies) {
  const prompts = bodies.map(({ tools, messages }) => Buffer.from(JSON.stringify([tools, messages])));
  const repeated = prompts.slice(1).map((prompt, index) => {
    let length = 0;
    while (length < prompt.length && prompt[length] === prompts[index][length]) length += 1;
    return length;
  });
  return sum(repeated) / sum(prompts.map(({ length }) => length));
}

/** `answer` takes the script's place, to record a real model. */
export async function startModel(answer) {
  let job = {};
  let replies = {};
  // A kind's last reply serves again, since the number of reviews depends on timing.
  const written = (kind) => (replies[kind]?.length > 1 ? replies[kind].shift() : replies[kind]?.[0]);
  const script = (body) => reply(body, Number(textOf(body).match(/these links (\d+) times/)[1]), written);
  const { url, exchanges, close } = await startChatServer(answer ?? script, () => job);
  return {
    url,
    close,
    /** Starts a new count. A reply's first token takes `shape.modelMs`, and each token `shape.tokenMs` more. */
    begin(name, shape) {
      job = shape;
      const writesCode = name === codeMode || (name === 'ynuo' && !shape.mode);
      replies = structuredClone((writesCode && recorded.jobs[jobKey(shape)]) || {});
      exchanges.length = 0;
    },
    usage: () => ({
      modelCalls: exchanges.length,
      promptBytes: sum(exchanges.map(({ body }) => Buffer.byteLength(JSON.stringify(body)))),
      outputTokens: sum(exchanges.map(({ outputTokens }) => outputTokens)),
      planTokens: sum(exchanges.filter(({ body }) => kindOf(body) === 'plan').map(({ outputTokens }) => outputTokens)),
      repeatedShare: repeatedShare(exchanges.map(({ body }) => body)),
    }),
  };
}
