// One scripted model for all contenders. It knows a link only if the prompt shows it.
import { setTimeout as sleep } from 'node:timers/promises';
import { countTokens } from 'gpt-tokenizer';
import { scriptedModel } from 'ynuo/testing';
import { linksIn, toolName } from './links.mjs';

function furthestLinks(text) {
  const furthest = new Map();
  for (const seen of linksIn(text))
    if (seen.depth >= (furthest.get(seen.chain)?.depth ?? 0)) furthest.set(seen.chain, seen);
  return [...furthest.values()];
}

/** Every field of the planner's schema is written out, as a model under strict structured output must. */
function plan(links, length) {
  const step = (id, link, requires, forEach = '') => ({
    id,
    goal: 'follow',
    use: toolName,
    forEach,
    input: JSON.stringify({ link }),
    requires,
    produces: 'the next link',
    acceptance: '',
    options: '',
  });
  const chainOf = (link, chain) =>
    Array.from({ length }, (_, depth) => {
      const before = `hop${chain * length + depth}`;
      const id = `hop${chain * length + depth + 1}`;
      return depth ? step(id, `{{steps.${before}.next}}`, [before]) : step(id, link, []);
    });
  const chains = length === 1 ? [[step('all', '{{item}}', [], JSON.stringify(links))]] : links.map(chainOf);
  return {
    taskType: 'lookup',
    summary: 'Follow the links to their ends',
    goals: [{ id: 'follow', text: 'The last links are known' }],
    constraints: [],
    requiredContext: [],
    reason: 'Each call gives the link for the next.',
    canStart: true,
    question: '',
    stepCount: chains.flat().length,
    needsTools: true,
    stepsKnown: true,
    failureCostly: false,
    spansDomains: false,
    forProgram: false,
    steps: chains.flat(),
    output: chains.map((steps) => `{{steps.${steps.at(-1).id}}}`).join(' '),
    outputIsAnswer: false,
    confidence: 0.9,
  };
}

const review = {
  reason: 'The links so far have opened.',
  onCourse: true,
  unneeded: [],
  betterWay: '',
  confidence: 0.9,
};

function reply({ text, schemaName, toolNames }) {
  if (schemaName === 'review') return { text: JSON.stringify(review) };
  const length = Number(text.match(/these links (\d+) times/)[1]);
  const furthest = furthestLinks(text);
  const open = furthest.filter(({ depth }) => depth < length).map(({ link }) => link);
  if (schemaName === 'plan') return { text: JSON.stringify(plan(open, length)) };
  if (schemaName) throw new Error(`it has no reply of the kind "${schemaName}"`);
  if (toolNames.includes(toolName) && open.length > 0) {
    return { toolCalls: open.map((link) => ({ name: toolName, args: JSON.stringify({ link }) })) };
  }
  const last = furthest.filter(({ depth }) => depth === length).map(({ link }) => link);
  return { text: `The last links: ${last.join(' ')}` };
}

const outputTokens = ({ text = '', toolCalls = [] }) =>
  countTokens(text + toolCalls.map(({ name, args }) => name + args).join(''));

export async function startModel() {
  let pace = {};
  const { url, requests, close } = await scriptedModel(async (request) => {
    const { modelMs = 0, tokenMs = 0 } = pace;
    const message = reply(request);
    await sleep(modelMs + (tokenMs && tokenMs * outputTokens(message)));
    return message;
  });
  return {
    url,
    close,
    /** Starts a new count. A reply takes `modelMs`, and `tokenMs` more for each of its tokens. */
    begin({ modelMs, tokenMs }) {
      pace = { modelMs, tokenMs };
      requests.length = 0;
    },
    usage: () => ({
      modelCalls: requests.length,
      promptBytes: requests.reduce((sum, { body }) => sum + Buffer.byteLength(JSON.stringify(body)), 0),
    }),
  };
}
