// The bytes that 200 results of 4 KB cost in prompts and in storage.
import { join } from 'node:path';
import { alternate, atLeast, units } from '../support/figures.mjs';
import { databaseBytes, historySizes, postgresBytes } from '../support/sizes.mjs';

async function run(rig, name, shape) {
  const contender = await rig.spawn(name);
  const { home, databaseUrl } = contender;
  const size = async () => (databaseUrl ? postgresBytes(databaseUrl) : databaseBytes(join(home, `${name}.db`)));
  // Creates the tables, which are no cost of the task.
  await contender.run({ length: 2 });
  const before = await size();
  const figures = await contender.run(shape);
  const histories = name === 'ynuo' ? await historySizes(rig.address, figures.id) : [];
  const storedBytes = histories.reduce((sum, { bytes }) => sum + bytes, (await size()) - before);
  await contender.kill();
  return { ...figures, storedBytes };
}

function byteRows(label, figuresOf) {
  return Object.entries({ promptBytes: 'Prompt bytes', storedBytes: 'Stored bytes' }).map(([key, figure]) => {
    const values = figuresOf(key);
    const ratio = values.langgraph / values.ynuo;
    return {
      figure: figure + label,
      values,
      unit: units.megabytes,
      ratio: [ratio, 'times as many in LangGraph'],
      target: atLeast(20, ratio),
    };
  });
}

const common = { contenders: ['ynuo', 'langgraph', 'dbos'], repeats: 1 };
const resultBytes = 4_096;

export const largeResults = {
  'bytes-chain': {
    ...common,
    title: '200 dependent calls returning 4 KB',
    async measure(rig, { names, repeats, tiny }) {
      const shape = { length: tiny ? 8 : 200, resultBytes };
      const modes = { plan: 'plan mode', react: 'ReAct mode' };
      const entrants = names.flatMap((name) => (name === 'ynuo' ? Object.keys(modes) : name));
      const medians = await alternate({ names: entrants, repeats }, (entrant) =>
        entrant in modes ? run(rig, 'ynuo', { ...shape, mode: entrant }) : run(rig, entrant, shape),
      );
      return Object.entries(modes).flatMap(([mode, label]) =>
        byteRows(`, ${label}`, (key) => ({ ...medians(key), ynuo: medians(key)[mode] })),
      );
    },
  },
  // Here a peer asks for all calls in one reply. The results outgrow a model's window, so Ynuo reads them in parts.
  'bytes-parallel': {
    ...common,
    title: '200 independent calls returning 4 KB',
    async measure(rig, setting) {
      const shape = { chains: setting.tiny ? 8 : 200, length: 1, resultBytes, mode: 'plan' };
      const medians = await alternate(setting, (name) => run(rig, name, shape));
      const seen = { figure: 'Results named in the answer', values: medians('named'), unit: units.count };
      return [...byteRows(', plan mode', medians), seen];
    },
  },
};
