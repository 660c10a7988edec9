// The kills and the halts.
import { setTimeout as sleep } from 'node:timers/promises';
import { postgresSchema } from '../../../dist/platform/store/database/dialect.js';
import { query } from '../../support/postgres.mjs';
import { principals, tools, toolTimeout } from './workload.mjs';

/** Where in a write a kill lands, as in the chaos run. */
const deck = ['applied', 'dropped', 'unsent', 'delayed', 'applied', 'answered', 'random'];
/** A kill that no write has come for by then falls where it may. */
const maxAim = 2_500;
const haltScopes = [{}, { tool: tools[0] }, { agent: 'payables' }, { principal: principals[0] }];
/** A halt that holds nothing up tests nothing. So it waits up to `maxHaltWait` for a write, and then lasts `haltTime`. */
const [maxHaltWait, haltTime] = [15_000, 2_000];

/** Dealt from a deck, so that every seed has the same mix. */
export const scheduleKills = (count, random) =>
  random.shuffle(Array.from({ length: count }, (_, index) => deck[index % deck.length]));

/** Resolves once the victim has been replaced, to whether it had a write in flight. */
export async function kill(moment, { cluster, service, random }) {
  const [when, fallback] = [random.next(), random.pick(cluster.workers)];
  const strike = async (victim) => {
    const hit = [...service.inFlight].filter(([, { pid, deadline }]) => pid === victim.pid && deadline > Date.now());
    await cluster.kill(victim);
    for (const [attempt] of hit) service.inFlight.delete(attempt);
    return { victim, hitWrite: hit.length > 0 };
  };

  let struck;
  const fate = { dropped: 'drop', delayed: 'delay' }[moment];
  service.onMoment = async (reached, { pid }) => {
    const victim = cluster.workers.find((worker) => worker.pid === pid);
    if (struck || !victim || reached !== (fate ? 'arrived' : moment)) return undefined;
    // The reply then races with the worker's record of it.
    struck = moment === 'answered' ? sleep(when * 10).then(() => strike(victim)) : strike(victim);
    await struck;
    return fate;
  };
  const until = Date.now() + (moment === 'random' ? when * 500 : maxAim);
  while (!struck && Date.now() < until) await sleep(10, undefined, { signal: cluster.broken });
  struck ??= strike(fallback);
  const { victim, hitWrite } = await struck;
  await cluster.replace(victim);
  return hitWrite;
}

/** Resolves after the lift, to the time from the return of `halt` to the call of `lift`. The control only notes it. */
export async function haltAndLift(index, { cluster: { client }, service, control, databaseUrl }) {
  const scope = haltScopes[index % haltScopes.length];
  const halt = control ? undefined : await client.halt({ ...scope, reason: 'A drill.' });
  const from = Date.now();
  const countMet = async () => {
    if (!halt) return service.attempts.filter(({ deadline }) => deadline - toolTimeout > from).length;
    const waiters = await query(databaseUrl, `select obstacle from ${postgresSchema}.waiters`);
    return waiters.filter(({ obstacle }) => obstacle === halt.id).length;
  };
  while (Date.now() < from + maxHaltWait && (await countMet()) === 0) await sleep(500);
  await sleep(haltTime);
  const met = await countMet();
  const to = Date.now();
  if (halt) await client.lift(halt.id);
  return { ...scope, from, to, met };
}
