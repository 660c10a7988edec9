// What one more step adds to a chain. The difference of two lengths leaves out a task's start and end.
import { alternate, atLeast, atMost, units } from '../support/figures.mjs';

/** Gives the medians of a `step`, and of the `whole` shorter task. */
async function chainTimes(rig, setting, tool = { effect: 'write' }) {
  const [short, long] = setting.tiny ? [2, 12] : [60, 260];
  const contenders = await rig.warm(setting.names, { ...tool, givenPlan: true });
  return alternate(setting, async (name) => {
    const time = async (length) => (await contenders[name].run({ length, givenPlan: true })).ms;
    const whole = await time(short);
    return { whole, step: ((await time(long)) - whole) / (long - short) };
  });
}

export const stepTimes = async (rig, setting) => (await chainTimes(rig, setting))('step');

const figures = [
  ['Time a step', 'step', units.ms],
  ['Time of a whole task of 60 steps', 'whole', units.seconds],
];

export const emptyStep = {
  title: 'An empty write step',
  contenders: ['ynuo', 'temporal', 'dbos'],
  repeats: 5,
  async measure(rig, setting) {
    const medians = await chainTimes(rig, setting);
    return figures.map(([figure, key, unit]) => {
      const values = medians(key);
      const ratio = values.ynuo / values.temporal;
      return { figure, values, unit, ratio: [ratio, "times bare Temporal's time"], target: atMost(1.2, ratio) };
    });
  },
};

function localChain(effect, bound) {
  return {
    title: `A chain of quick ${effect}s with \`local: true\`, against ordinary activities`,
    contenders: ['ynuo', 'temporal'],
    repeats: 5,
    async measure(rig, setting) {
      const medians = await chainTimes(rig, setting, { effect, local: true });
      return figures.map(([figure, key, unit]) => {
        const values = medians(key);
        const ratio = values.temporal / values.ynuo;
        return { figure, values, unit, ratio: [ratio, 'times as fast'], target: atLeast(bound, ratio) };
      });
    },
  };
}

export const localChains = { 'local-reads': localChain('read', 3), 'local-writes': localChain('write', 2.5) };
