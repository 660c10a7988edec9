// A worker in a process of its own. It leaves when its parent does, so that a killed test run leaves none behind.
import { pathToFileURL } from 'node:url';
import { createWorker } from 'ynuo/worker';

const { config, ...options } = JSON.parse(process.argv[2]);
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
const { default: agents } = await import(pathToFileURL(config));
const worker = await createWorker({ agents: [agents].flat(), ...options });
const running = worker.run();
process.send('ready');
await running;
process.exit();
