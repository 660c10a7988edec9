import { setTimeout as sleep } from 'node:timers/promises';
import { patience } from './tasks.mjs';
import { toolTimeout } from './variants.mjs';

/** Where in a write a fault lands. `dropped` and `delayed` are on arrival, and say what the service then does with it. */
export const moments = ['unsent', 'dropped', 'delayed', 'applied', 'answered', 'random'];

const onWorker = (moment) => ({ target: 'worker', moment });
const decks = {
  SIGKILL: [
    ...['unsent', 'dropped', 'delayed', 'applied', 'applied', 'answered', 'random', 'random', 'random'].map(onWorker),
    { target: 'server', moment: 'applied' },
    ...['unsent', 'dropped', 'delayed', 'applied', 'applied', 'answered', 'random', 'random', 'random'].map(onWorker),
    { target: 'server', moment: 'random' },
  ],
  SIGSTOP: ['unsent', 'unsent', 'delayed', 'applied', 'random'].map(onWorker),
};

/** Dealt from a deck, so that every seed has the same mix. */
export function scheduleFaults(signal, count, random) {
  const deck = decks[signal];
  return random.shuffle(Array.from({ length: count }, (_, index) => deck[index % deck.length]));
}

/** Gives up after 30 s, and leaves the verdict to the check. */
async function waitUntil(isDone) {
  for (const until = Date.now() + 30_000; !isDone() && Date.now() < until; ) await sleep(20);
}

/** Resolves once the fault has struck and the cluster is whole again, to what it hit in flight. */
export async function inject({ target, moment }, { signal, cluster, service, tasks, random }) {
  const [when, which, length] = [random.next(), random.next(), random.next()];
  const strike = async (pid) => {
    const victim = target === 'server' ? cluster.server : cluster.workers.find((worker) => worker.pid === pid);
    const hit = [...service.inFlight].filter(([, call]) => target === 'server' || call.pid === pid);
    const hitCommand = tasks.isSending();
    if (signal === 'SIGSTOP') victim.kill(signal);
    else await cluster.kill(victim);
    if (signal === 'SIGKILL' && target === 'worker') for (const [attempt] of hit) service.inFlight.delete(attempt);
    return { victim, hitWrite: hit.length > 0, hitCommand };
  };

  let struck;
  if (moment === 'random') {
    await tasks.keepOneOpen();
    await sleep(when * 300);
    await tasks.keepOneOpen();
    struck = strike(cluster.workers[Math.floor(which * cluster.workers.length)].pid);
  } else {
    const fate = { dropped: 'drop', delayed: 'delay' }[moment];
    service.onMoment = async (reached, { pid }) => {
      if (struck || reached !== (fate ? 'arrived' : moment)) return undefined;
      if (!cluster.workers.some((worker) => worker.pid === pid)) return undefined;
      // The reply then races with the worker's record of it.
      struck = moment === 'answered' ? sleep(when * 10).then(() => strike(pid)) : strike(pid);
      await struck;
      return fate;
    };
    for (const until = Date.now() + patience; !struck; ) {
      if (Date.now() > until) throw new Error(`No write reached the moment "${moment}".`);
      await tasks.keepOneWriting();
      await sleep(20, undefined, { signal: cluster.broken });
    }
  }

  const { victim, ...hit } = await struck;
  if (signal === 'SIGKILL') {
    await cluster.replace(victim);
  } else {
    // An aimed stall outlasts the attempt's deadline. A random one may end before anyone notices it.
    await sleep(moment === 'random' ? length * 2 * toolTimeout : toolTimeout + 1_000 + length * 3_000);
    const frozenCalls = () => [...service.inFlight.values()].filter(({ pid }) => pid === victim.pid);
    // Temporal may hand the retry to a poll of the frozen worker. The write would then wake with no repeat to meet.
    if (moment === 'unsent') await waitUntil(() => frozenCalls().every((call) => service.replyTo(call)));
    victim.kill('SIGCONT');
    // The task may have ended meanwhile, and the check must not come before what is sent late.
    await waitUntil(() => frozenCalls().length === 0);
  }
  return hit;
}
