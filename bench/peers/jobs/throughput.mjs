// Many chains of empty steps on one worker, from the first start to the last result.
import { alternate, atLeast, units } from '../support/figures.mjs';

export const throughput = {
  title: '100 tasks of 10 steps at once',
  contenders: ['ynuo', 'temporal', 'dbos'],
  repeats: 3,
  async measure(rig, setting) {
    const [atOnce, length] = setting.tiny ? [5, 2] : [100, 10];
    const contenders = await rig.warm(setting.names, { effect: 'write', givenPlan: true });
    const medians = await alternate(setting, async (name) => {
      const { ms } = await contenders[name].run({ atOnce, length, givenPlan: true });
      return { rate: (atOnce * length * 1_000) / ms };
    });
    const values = medians('rate');
    const ratio = values.ynuo / values.temporal;
    return [
      {
        figure: 'Steps a second',
        values,
        unit: units.rate,
        ratio: [ratio, "of bare Temporal's rate"],
        target: atLeast(0.85, ratio),
      },
    ];
  },
};
