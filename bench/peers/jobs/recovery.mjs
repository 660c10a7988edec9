// Two workers are up. The one that makes the second of three calls is killed in it, and the clock runs until the third.
// DBOS resumes a workflow when its process restarts, so it has one process, which is started again at once.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { alternate, atLeast, atMost, units } from '../support/figures.mjs';
import { nextLink } from '../support/links.mjs';
import { newTask } from '../support/rig.mjs';
import { verify } from '../support/verify.mjs';

const variants = {
  'with default settings': {},
  'with its workers on two machines': { isApart: true },
  'on two machines, with a liveness of 1s': { isApart: true, liveness: '1s' },
};

async function recover(rig, name, gate, options) {
  const spawn = () => rig.spawn(name, { effect: 'write', ...options, gate: `http://127.0.0.1:${gate.address().port}` });
  const workers = name === 'dbos' ? [await spawn()] : [await spawn(), await spawn()];
  const task = newTask({ length: 3 });
  const second = nextLink(task.links[0]);
  const calls = [];
  let killedAt;
  let ms;
  const killed = new Promise((resolve) => {
    gate.removeAllListeners('request').on('request', ({ url }, response) => {
      const [, pid, link] = url.split('/');
      if (link === second && !killedAt) {
        killedAt = performance.now();
        workers.find((worker) => worker.pid === Number(pid)).kill();
        return resolve(workers.find((worker) => worker.pid !== Number(pid)) ?? spawn());
      }
      if (link === nextLink(second)) ms = performance.now() - killedAt;
      calls.push(link);
      response.end();
    });
  });
  await workers[0].ask('start', task);
  const late = once(AbortSignal.timeout(120_000), 'abort');
  const survivor = await Promise.race([killed, late.then(() => undefined)]);
  if (!survivor) throw new Error(`${name} never made the second call`);
  verify(name, [task], { answers: [await survivor.ask('result', task.id)], calls });
  await survivor.kill();
  return { ms };
}

export const recovery = {
  title: 'SIGKILL in a tool call',
  contenders: ['ynuo', 'openai-agents', 'dbos'],
  // OpenAI Agents takes a minute, nearly all of it a fixed timeout.
  repeats: 1,
  async measure(rig, setting) {
    const gate = createServer().listen(0, '127.0.0.1').unref();
    await once(gate, 'listening');
    const values = (await alternate(setting, (name) => recover(rig, name, gate)))('ms');
    const again = { names: setting.names.filter((name) => name !== 'openai-agents'), repeats: setting.tiny ? 1 : 5 };
    const quickRows = [];
    for (const [variant, options] of Object.entries(variants)) {
      const quick = (await alternate(again, (name) => recover(rig, name, gate, options)))('ms');
      quickRows.push({
        figure: `The same ${variant} (median of ${again.repeats})`,
        values: quick,
        unit: units.seconds,
        ratio: [quick.ynuo / quick.dbos, "times DBOS's time"],
        target: { ...atMost(3_000, quick.ynuo), text: 'at most 3 s' },
      });
    }
    gate.close();
    const ratio = values['openai-agents'] / values.ynuo;
    return [
      {
        figure: 'Time to the next step',
        values,
        unit: units.seconds,
        ratio: [ratio, 'times as fast as OpenAI Agents'],
        target: atLeast(10, ratio),
      },
      ...quickRows,
    ];
  },
};
