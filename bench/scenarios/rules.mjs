// A company's rules in a scenario: how they are drawn, what they put on tools and agents, and who approves under them.
import { toolIn } from './tools.mjs';

export const requester = 'own';
export const strayNote = 'made up by a stranger';
const deniedStep = 's1';
const askedStep = 's2';

/** `rival` is a second task with the same steps, and so the same keys. With `late`, a deploy brings all but those two. */
export function drawRules(random) {
  const some = (share, value = true) => (random.chance(share) ? value : undefined);
  return {
    once: some(0.65),
    cap: some(0.5, { max: random.pick([50, 75, 100, 150]), per: some(0.3, random.pick([500, 4_000])) }),
    rival: some(0.75, {
      after: random.pick([0, 0, 10, 300, 3_000]),
      isStranger: some(0.3),
      abortAfter: some(0.3, random.pick([50, 700, 2_500])),
    }),
    sources: some(0.3),
    policy: some(0.25),
    approvers: some(0.45),
    late: some(0.3),
  };
}

export function rulesIn(release, { late, once, cap, ...others } = {}) {
  return { once, cap, ...(!(late && release === 'first') && others) };
}

/** In euros, whichever schema has parsed it. */
export const amountOf = ({ amount }) => (typeof amount === 'number' ? amount / 100 : Number(amount));

const quorum = { approvers: 2, permission: 'finance', escalate: { after: 1_200, permission: 'cfo' } };

export function toolRules({ effect, approval }, { once, cap, sources, approvers }, { release, toolNames }) {
  if (effect === 'read') return {};
  const reads = toolNames.filter((name) => toolIn(release, name).effect === 'read' && !toolIn(release, name).absent);
  return {
    ...(once && { once: ({ key }) => key }),
    ...(cap && { caps: [{ name: 'all', amount: amountOf, ...cap }] }),
    ...(sources && {
      sources: { key: 'any', amount: 'any', note: ['inputs.none', ...reads.map((name) => `${name}.reading`)] },
    }),
    ...(approvers && approval && { approval: (args) => approval(args) && quorum }),
  };
}

export function policy({ effect, args }) {
  const step = effect === 'write' && args.key.split(/\W/)[0];
  if (step === deniedStep) return { deny: 'It is not allowed.' };
  return step === askedStep ? { ask: true } : undefined;
}

const people = [
  { by: requester, permissions: ['finance'] },
  { by: 'ann', permissions: ['finance'] },
  { by: 'ANN', permissions: ['finance'] },
  { by: 'clerk', permissions: ['mail'] },
  { by: 'chief', permissions: ['cfo'] },
  { by: 'bob', permissions: ['finance'] },
];

/** Everybody tries in turn, also those who may not. */
export function nextApprover({ record }, wait) {
  return people[record.commands.filter((command) => command.wait?.id === wait.id).length % people.length];
}
