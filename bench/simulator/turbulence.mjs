// What only the simulator can do to a scenario. Each scenario gets a few kinds, so that those meet often.
import { drawsFor, generate } from '../scenarios/generate.mjs';
import { drawRules } from '../scenarios/rules.mjs';

/** For each kind, the share of scenarios that have it, and its possible strengths. A strength below 1 is a chance. */
const kinds = {
  /** At each step of a worker's work, it dies. */
  deaths: [0.35, [0.005, 0.02, 0.05]],
  /** Likewise it freezes, thread and all, for longer than its liveness. */
  stalls: [0.15, [0.005, 0.02]],
  /** The store fails a request, before or after it has carried it out. */
  outages: [0.1, [0.01, 0.05]],
  /** A workflow task is lost though its worker lives. */
  lostTasks: [0.3, [0.03, 0.15]],
  /** A workflow task is completed while its local activities still run. */
  earlyCompletions: [0.3, [0.1, 0.5]],
  /** A query brings a workflow task's events to a worker ahead of it. */
  regroupings: [0.5, [0.1, 0.5]],
  /** An activity, or its result, is lost on the way. */
  lostReplies: [0.25, [0.02, 0.1]],
  /** Something takes a hundred times as long as usual. */
  delays: [0.6, [0.02, 0.1, 0.3]],
  /** The number of events past which Temporal suggests continue-as-new. */
  historyEvents: [0.5, [20, 35, 60]],
  workers: [0.5, [2]],
  /** The client has only Temporal's address. */
  withoutStore: [0.3, [1]],
  /** Another tenant has used the agent before. The two differ in their principal, or in their context alone. */
  neighbour: [0.15, ['principal', 'context']],
};

/** Meetings that chance alone brings about too rarely. Each fixes a few of a scenario's draws. */
const focuses = {
  lateWrite: { style: 'given', tools: ['send_late', 'put'], faults: ['landLater'] },
  respelledRepeat: { style: 'react', tools: ['put_cents', 'send'], slip: 'respell' },
  lostResource: {
    style: 'given',
    tools: ['put_shared', 'read_shared', 'read'],
    // The call must outlast the wait after which the others ask for a slot again.
    timeout: 'long',
    faults: ['runLong'],
    command: () => ({ name: 'terminateResource' }),
  },
  replanAmidLocalWrites: {
    turbulence: { lostTasks: 0.3 },
    style: 'chain',
    command: ({ step }) => ({ name: 'replan', add: [step({ added: true })] }),
  },
};

export function generateTurbulent(seed) {
  const random = drawsFor(`${seed}:turbulence`);
  const drawn = Object.entries(kinds).flatMap(([kind, [share, strengths]]) =>
    random.chance(share) ? [[kind, random.pick(strengths)]] : [],
  );
  const focus = random.chance(0.15) ? focuses[random.from(focuses)] : {};
  const scenario = { ...generate(seed, focus), turbulence: { ...Object.fromEntries(drawn), ...focus.turbulence } };
  if (random.chance(0.4)) scenario.rules = JSON.parse(JSON.stringify(drawRules(random)));
  if (scenario.bursts.length > 0 && random.chance(0.2)) {
    const halt = {
      name: 'halt',
      by: random.pick(['all', 'agent', 'tool', 'principal']),
      length: random.pick([30, 1_500, 40_000]),
    };
    random.pick(scenario.bursts).commands.unshift(halt);
  }
  if (random.chance(0.1)) scenario.turbulence.dryRun = 1;
  if (random.chance(0.2)) scenario.turbulence.replay = 1;
  return scenario;
}
