// Whether time, memory and history stay in bounds as a chain of empty steps gets ten times as long.
import { alternate, atMost, under, units } from '../support/figures.mjs';
import { historySizes } from '../support/sizes.mjs';

// Temporal warns of a history past either of these.
const warning = { bytes: 10 * 2 ** 20, events: 10_240 };

export const longPlan = {
  title: '10,000 steps against 1,000',
  contenders: ['ynuo'],
  repeats: 1,
  async measure(rig, { repeats, tiny }) {
    const [short, long] = tiny ? [3, 30] : [1_000, 10_000];
    const medians = await alternate({ names: [short, long], repeats }, async (length) => {
      // A process for each run, because a peak of memory is never forgotten.
      const { ynuo } = await rig.warm(['ynuo'], { effect: 'write', givenPlan: true });
      const figures = await ynuo.run({ length, givenPlan: true });
      await ynuo.kill();
      const runs = await historySizes(rig.address, figures.id);
      const most = (key) => Math.max(...runs.map((run) => run[key]));
      return { ...figures, bytes: most('bytes'), events: most('events'), runs: runs.length };
    });
    const rows = (key, figure, unit, bound) =>
      [short, long].map((length) => ({
        figure: `${figure}, ${units.count(length)} steps`,
        values: { ynuo: medians(key)[length] },
        unit,
        target: bound && under(bound, medians(key)[length], unit),
      }));
    const [shortTime, longTime] = rows('ms', 'Time', units.seconds);
    const ratio = medians('ms')[long] / medians('ms')[short];
    return [
      shortTime,
      { ...longTime, ratio: [ratio, 'times the time'], target: atMost(10.5, ratio) },
      ...rows('peakBytes', 'Peak memory', units.megabytes, 300e6),
      ...rows('runs', 'Workflow runs', units.count),
      ...rows('bytes', 'Largest history', units.megabytes, warning.bytes),
      ...rows('events', 'Most events in a history', units.count, warning.events),
    ];
  },
};
