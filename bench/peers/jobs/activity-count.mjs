// How many activities go through the server for a short task. A local activity leaves only a marker, and isn't counted.
import { alternate, atMost, units } from '../support/figures.mjs';
import { historyEvents } from '../support/sizes.mjs';

export const activityCount = {
  title: 'A given plan of 10 writes',
  contenders: ['ynuo', 'temporal'],
  repeats: 1,
  async measure(rig, setting) {
    const contenders = await rig.warm(setting.names, { effect: 'write', givenPlan: true });
    const medians = await alternate(setting, async (name) => {
      const { id } = await contenders[name].run({ length: 10, givenPlan: true });
      const events = await historyEvents(rig.address, id);
      return { scheduled: events.filter((event) => event.activityTaskScheduledEventAttributes).length };
    });
    const values = medians('scheduled');
    return [{ figure: 'Activities, besides local ones', values, unit: units.count, target: atMost(11, values.ynuo) }];
  },
};
