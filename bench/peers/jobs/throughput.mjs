// Many chains of empty steps on one worker, from the first start to the last result.
import { alternate, atLeast, units } from '../support/figures.mjs';

function job({ title, contenders: entrants, local, bound }) {
  return {
    title,
    contenders: entrants,
    repeats: 3,
    async measure(rig, setting) {
      const [atOnce, length] = setting.tiny ? [5, 2] : [100, 10];
      const contenders = await rig.warm(setting.names, { effect: 'write', local, givenPlan: true });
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
          target: atLeast(bound, ratio),
        },
      ];
    },
  };
}

export const throughput = {
  throughput: job({ title: '100 tasks of 10 steps at once', contenders: ['ynuo', 'temporal', 'dbos'], bound: 0.85 }),
  'local-throughput': job({
    title: '100 tasks of 10 writes with `local: true` at once, against ordinary activities',
    contenders: ['ynuo', 'temporal'],
    local: true,
    bound: 2,
  }),
};
