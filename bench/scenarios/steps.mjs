// The kinds of step: how each is drawn, and what it is in a plan.
import { helperName, tools } from './tools.mjs';

const forItem = (text, { forEach }) => (forEach ? `${text}-{{item}}` : text);
const instructionOf = (step) => `Follow script ${forItem(step.id, step)} now.`;

/** A call's key names one intended effect. It is the step's ID, with the turn and place after dots, and `-item`. */
export const argsOf = (key) => ({ key, amount: '25' });
export const keyWithoutItem = (key) => key.split('-')[0];
export const stepOfKey = (key) => key.split(/[.-]/)[0];

function drawScript(id, { random, call, slip }) {
  const turns = random.times(1, 3, (turn) =>
    random.times(1, random.chance(0.3) ? 3 : 1, (place) => call(`${id}.${turn}.${place}`, { byModel: true })),
  );
  return { turns, slip: slip(), closing: random.chance(0.1) ? random.pick(['empty', 'refused']) : undefined };
}

export const stepKinds = {
  tool: {
    weight: 12,
    draw: (id, { call }) => ({ call: call(id) }),
    inPlan: (step, _scenario, feeder) => ({
      tool: step.call.tool,
      args: { ...argsOf(forItem(step.call.key, step)), ...(feeder && { note: `{{steps.${feeder.id}.reading}}` }) },
    }),
  },
  instruction: {
    weight: 1.5,
    needsModel: true,
    draw: drawScript,
    inPlan: (step) => ({ instruction: instructionOf(step) }),
  },
  agent: {
    weight: 2,
    draw: drawScript,
    inPlan: (step, { timeout }) => ({ agent: helperName(timeout), mode: 'react', instruction: instructionOf(step) }),
  },
  timer: {
    weight: 1,
    draw: (_id, { random }) => ({ milliseconds: random.pick([100, 1_000]) }),
    inPlan: ({ milliseconds }) => ({ wait: milliseconds }),
  },
  event: {
    weight: 1.5,
    draw: (_id, { random }) => ({ milliseconds: random.pick([0, 1_500]) }),
    inPlan: (step) => ({ wait: { event: forItem(step.id, step) } }),
  },
  question: {
    weight: 2,
    draw(_id, { random }) {
      const large = random.chance(0.3) || undefined;
      return { large, ...(large && random.chance(0.05) && { forEach: 25 }) };
    },
    inPlan: ({ id }) => ({ wait: { question: `What is ${id}?` } }),
  },
};

/** The read whose result a step takes by reference, if there is one. */
export function feederOf({ fed, after }, steps) {
  return fed && steps.find(({ id, call, forEach }) => id === after && !forEach && tools[call?.tool]?.effect === 'read');
}

export function planOf(steps, scenario) {
  const ids = new Set(steps.map(({ id }) => id));
  return {
    steps: steps.map((step) =>
      withRounds(step, {
        id: step.id,
        ...stepKinds[step.kind].inPlan(step, scenario, feederOf(step, steps)),
        ...(ids.has(step.after) && { requires: [step.after] }),
        ...(step.onError && { onError: step.onError }),
      }),
    ),
  };
}

/** A step's items may run at once, in order, in a group's rounds, or each in a group of its own within that group. */
function withRounds({ id, forEach: length, rounds }, step) {
  if (!length) return step;
  const forEach = Array.from({ length }, (_, item) => item);
  if (rounds !== 'group' && rounds !== 'nested') return { ...step, forEach, ...(rounds && { inOrder: true }) };
  const inner = rounds === 'nested' ? { id: `${id}_inner`, forEach: ['{{item}}'], steps: [step] } : step;
  const count = { id: `${id}_count`, value: `{{expr: steps.${id}_rounds.done + 1}}`, requires: [id] };
  return {
    id: `${id}_rounds`,
    forEach,
    initial: { done: 0 },
    next: { done: `{{steps.${id}_count}}` },
    steps: [inner, count],
  };
}

/** Tool steps, as a planner writes them. */
export function codeOf(steps) {
  const lines = steps.map((step) => {
    const feeder = feederOf(step, steps);
    const note = feeder ? `, note: ${feeder.id}.reading` : '';
    const options = steps.some(({ id }) => id === step.after) ? `, {after: [${step.after}]}` : '';
    return `${step.id} = ${step.call.tool}({key: '${step.call.key}', amount: '25'${note}}${options})`;
  });
  return [...lines, `return '${wordedAhead}'`];
}

export const wordedAhead = 'All went well.';

export const planningGoal = 'Plan the scenario.';

/** What the task is asked to do. A ReAct scenario has one step, whose script the goal names. */
export function jobOf(scenario) {
  if (scenario.react) return { goal: instructionOf(scenario.steps[0]), mode: 'react' };
  return scenario.planned ? { goal: planningGoal, mode: 'plan' } : { plan: planOf(scenario.steps, scenario) };
}

export const commandsOf = ({ bursts }) => bursts.flatMap(({ commands }) => commands);
export const allSteps = (scenario) => [
  ...scenario.steps,
  ...(scenario.revision ?? []),
  ...commandsOf(scenario).flatMap(({ add = [] }) => add),
];
export const callsOf = ({ call, turns = [] }) => (call ? [call] : turns.flat());
