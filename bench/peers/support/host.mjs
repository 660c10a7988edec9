// The process of one contender. Its module gives `start(task)` and `result(id)`, and the harness calls the methods below.
import { findModule } from './contenders.mjs';
import { linkTool } from './links.mjs';

const options = JSON.parse(process.argv[2]);
// A process that resumes work as it starts needs its gate before anyone can call `setTool`.
const settings = { gate: options.gate };
const calls = [];
const { open } = await import(findModule(options.name));
const contender = await open({ ...options, followLink: linkTool(settings, calls) });

const methods = {
  ...contender,
  setTool: ({ toolMs, resultBytes, hashRounds }) => Object.assign(settings, { toolMs, resultBytes, hashRounds }),
  async run(tasks) {
    const began = performance.now();
    const answers = await Promise.all(tasks.map((task) => contender.start(task).then(() => contender.result(task.id))));
    const ms = performance.now() - began;
    return { ms, answers, calls: calls.splice(0), peakBytes: process.resourceUsage().maxRSS * 1024 };
  },
};

process.on('message', async ({ method, argument }) => {
  try {
    process.send({ value: await methods[method](argument) });
  } catch (error) {
    process.send({ error: [error.message, error.cause?.message].filter(Boolean).join(': ') });
  }
});
// A worker would drain first, and there is nobody left to drain for.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
process.send({});
