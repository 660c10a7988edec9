// How much of a ReAct step's requests a provider's prompt cache could serve.
import { alternate, atLeast, units } from '../support/figures.mjs';

export const repeatedPrefix = {
  title: '25 ReAct rounds returning 4 KB',
  contenders: ['ynuo', 'langgraph'],
  repeats: 1,
  async measure(rig, setting) {
    const shape = { length: setting.tiny ? 3 : 25, resultBytes: 4_096, mode: 'react' };
    const medians = await alternate(setting, async (name) => (await rig.spawn(name)).run(shape));
    const values = medians('repeatedShare');
    const figure = 'Request bytes that repeat the start of the request before';
    return [{ figure, values, unit: units.share, target: { ...atLeast(0.85, values.ynuo), text: 'at least 85%' } }];
  },
};
