// Whether a second worker process shares the work of tools that keep a core busy.
import { alternate, atLeast, units } from '../support/figures.mjs';
import { hashRoundsFor } from '../support/links.mjs';
import { newTask } from '../support/rig.mjs';
import { verify } from '../support/verify.mjs';

/** The first worker's process starts the tasks, and Temporal decides who runs them. */
async function runOn(rig, workers, shape) {
  const [first, ...others] = workers;
  const tasks = Array.from({ length: shape.atOnce ?? 1 }, () => newTask(shape));
  rig.model.begin(first.name, shape);
  for (const worker of workers) await worker.ask('setTool', shape);
  const { ms, answers, calls: own } = await first.ask('run', tasks);
  const byWorker = [own, ...(await Promise.all(others.map(async (worker) => (await worker.ask('run', [])).calls)))];
  const calls = byWorker.flat();
  verify(first.name, tasks, { answers, calls });
  return { rate: (calls.length * 1_000) / ms, share: Math.max(...byWorker.map(({ length }) => length)) / calls.length };
}

function job(title, contenders, shapeOf) {
  return {
    title,
    contenders,
    repeats: 3,
    async measure(rig, { names, repeats, tiny }) {
      const shape = shapeOf(tiny ? 4 : 16, tiny ? 2 : 5);
      const hashRounds = hashRoundsFor(200);
      const entrants = names.flatMap((name) => [`${name} 1`, `${name} 2`]);
      const medians = await alternate({ names: entrants, repeats }, async (entrant) => {
        const [name, count] = entrant.split(' ');
        const workers = [];
        while (workers.length < Number(count)) workers.push(await rig.spawn(name, { effect: shape.effect }));
        await runOn(rig, workers, { ...shape, atOnce: shape.atOnce ?? 4, length: 2 });
        const figures = await runOn(rig, workers, { ...shape, hashRounds });
        await Promise.all(workers.map((worker) => worker.kill()));
        return figures;
      });
      const by = (count, figure) =>
        Object.fromEntries(names.map((name) => [name, medians(figure)[`${name} ${count}`]]));
      const ratio = by(2, 'rate').ynuo / by(1, 'rate').ynuo;
      return [
        { figure: 'Steps a second, one worker', values: by(1, 'rate'), unit: units.rate },
        {
          figure: 'Steps a second, two workers',
          values: by(2, 'rate'),
          unit: units.rate,
          ratio: [ratio, "times one worker's"],
          target: atLeast(1.5, ratio),
        },
        { figure: "The busier worker's share of the calls", values: by(2, 'share'), unit: units.share },
      ];
    },
  };
}

export const twoWorkers = {
  'two-workers': job(
    '16 tasks of 5 steps at once, each step 200 ms of processor time',
    ['ynuo', 'temporal'],
    (atOnce, length) => ({ atOnce, length, givenPlan: true, effect: 'write' }),
  ),
  'two-workers-one-task': job(
    'One task of 16 chains of 5 reads, each step 200 ms of processor time',
    ['ynuo'],
    // A model's writes run in the order in which it wrote them, so only reads can be shared.
    (chains, length) => ({ chains, length, mode: 'plan', effect: 'read' }),
  ),
};
