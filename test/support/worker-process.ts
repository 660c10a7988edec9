import { fork } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';

/** Starts a worker process for the agents that `config` exports, and kills it when the test ends. */
export async function spawnWorker({ env = {}, main = new URL('worker-main.mjs', import.meta.url), ...options }) {
  const child = fork(main, [JSON.stringify(options)], {
    env: { ...process.env, ...env },
    execArgv: [],
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  let log = '';
  child.stderr.on('data', (text) => {
    log += text;
  });
  const exited = once(child, 'exit');
  const kill = async (signal = 'SIGKILL') => {
    child.kill(signal);
    await exited;
  };
  onTestFinished(() => kill());
  await Promise.race([once(child, 'message'), exited.then(() => Promise.reject(new Error(`The worker died: ${log}`)))]);
  return { pid: child.pid, kill, exited, log: () => log };
}
