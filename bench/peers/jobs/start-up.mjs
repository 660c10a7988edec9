// A whole `ynuo run` of one step, against a bare worker's process. The server is up, and one run has warmed the caches.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { alternate, atMost, units } from '../support/figures.mjs';
import { nextLink } from '../support/links.mjs';
import { environment, newTask } from '../support/rig.mjs';
import { bundle } from '../temporal/contender.mjs';
import { planOf } from '../ynuo/plan.mjs';

const path = (file) => fileURLToPath(new URL(file, import.meta.url));

export const startUp = {
  title: '`ynuo run` of a one-step plan',
  contenders: ['ynuo', 'temporal'],
  repeats: 5,
  async measure({ address, folder }, setting) {
    const task = newTask({ length: 1 });
    writeFileSync(join(folder, 'plan.json'), JSON.stringify(planOf(task)));
    writeFileSync(join(folder, 'bundle.js'), (await bundle()).code);
    const commands = {
      ynuo: [
        path('../../../dist/cli/main.js'),
        'run',
        '--config',
        path('../ynuo/ynuo.config.ts'),
        '--plan',
        'plan.json',
      ],
      temporal: [path('../temporal/one-step.mjs'), 'bundle.js', task.links[0]],
    };
    const run = async (name) => {
      const options = { cwd: folder, env: { ...environment, TEMPORAL_ADDRESS: address }, timeout: 120_000 };
      const began = Date.now();
      const { stdout } = await promisify(execFile)(process.execPath, commands[name], options);
      const ms = Date.now() - began;
      if (!stdout.includes(nextLink(task.links[0]))) throw new Error(`${name} gave a wrong answer: ${stdout}`);
      return { ms, startMs: name === 'ynuo' ? ms : JSON.parse(stdout).runningAt - began };
    };
    for (const name of setting.names) await run(name);
    const medians = await alternate(setting, run);
    const compared = (figure, values) => ({
      figure,
      values,
      unit: units.seconds,
      ratio: [values.ynuo / values.temporal, 'times the time'],
    });
    const start = compared("Time, against the worker's start alone", medians('startMs'));
    return [
      { ...start, target: atMost(2, start.ratio[0]) },
      compared('Time, against its start, one step and exit', medians('ms')),
    ];
  },
};
