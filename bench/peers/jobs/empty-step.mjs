// What one more step adds to a chain. The difference of two lengths leaves out a task's start and end.
import { alternate, atMost, units } from '../support/figures.mjs';

export async function stepTimes(rig, setting) {
  const [short, long] = setting.tiny ? [2, 12] : [20, 220];
  const contenders = await rig.warm(setting.names, { effect: 'write', givenPlan: true });
  const medians = await alternate(setting, async (name) => {
    const time = async (length) => (await contenders[name].run({ length, givenPlan: true })).ms;
    const shortMs = await time(short);
    return { step: ((await time(long)) - shortMs) / (long - short) };
  });
  return medians('step');
}

export const emptyStep = {
  title: 'An empty tool step',
  contenders: ['ynuo', 'temporal', 'dbos'],
  repeats: 3,
  async measure(rig, setting) {
    const values = await stepTimes(rig, setting);
    const ratio = values.ynuo / values.temporal;
    return [
      {
        figure: 'Time a step',
        values,
        unit: units.ms,
        ratio: [ratio, "times bare Temporal's time"],
        target: atMost(1.2, ratio),
      },
    ];
  },
};
