// The kinds of step: how each is drawn, and what it is in a plan.
import { helperName } from './tools.mjs';

const forItem = (text, { forEach }) => (forEach ? `${text}-{{item}}` : text);
const instructionOf = (step) => `Follow script ${forItem(step.id, step)} now.`;

/** A call's key names one intended effect. It is the step's ID, with the turn and place after dots, and `-item`. */
export const argsOf = (key) => ({ key, amount: '25' });
export const keyWithoutItem = (key) => key.split('-')[0];
export const stepOfKey = (key) => key.split(/[.-]/)[0];

function drawScript(id, { random, call }) {
  const turns = random.times(1, 3, (turn) =>
    random.times(1, random.chance(0.3) ? 3 : 1, (place) => call(`${id}.${turn}.${place}`, { byModel: true })),
  );
  return { turns, closing: random.chance(0.1) ? random.pick(['empty', 'refused']) : undefined };
}

export const stepKinds = {
  tool: {
    weight: 12,
    draw: (id, { call }) => ({ call: call(id) }),
    inPlan: (step) => ({ tool: step.call.tool, args: argsOf(forItem(step.call.key, step)) }),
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

export function planOf(steps, scenario) {
  const ids = new Set(steps.map(({ id }) => id));
  return {
    steps: steps.map((step) => ({
      id: step.id,
      ...stepKinds[step.kind].inPlan(step, scenario),
      ...(ids.has(step.after) && { requires: [step.after] }),
      ...(step.forEach && { forEach: Array.from({ length: step.forEach }, (_, item) => item) }),
      ...(step.onError && { onError: step.onError }),
    })),
  };
}

/** What the task is asked to do. A ReAct scenario has one step, whose script the goal names. */
export const jobOf = (scenario) =>
  scenario.react
    ? { goal: instructionOf(scenario.steps[0]), mode: 'react' }
    : { plan: planOf(scenario.steps, scenario) };

export const commandsOf = ({ bursts }) => bursts.flatMap(({ commands }) => commands);
export const allSteps = (scenario) => [...scenario.steps, ...commandsOf(scenario).flatMap(({ add = [] }) => add)];
export const callsOf = ({ call, turns = [] }) => (call ? [call] : turns.flat());
