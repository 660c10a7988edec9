import { Cluster } from '../../chaos/cluster.mjs';
import { seeded } from '../../support/random.mjs';
import { withServers } from '../rig.mjs';
import { findViolations, readReservations, takenBy } from './check.mjs';
import { haltAndLift, kill, scheduleKills } from './faults.mjs';
import { inForce, Service } from './service.mjs';
import { Tasks } from './tasks.mjs';
import { makeWorkload } from './workload.mjs';

/** Runs one race on servers of its own, and resolves to its `figures` and `violations`. */
export async function runRace(options) {
  const env = { RACE_CONTROL: options.control ? '1' : undefined };
  const cluster = new Cluster({ program: new URL('worker.mjs', import.meta.url), env });
  const service = new Service(seeded(`${options.seed}:service`));
  await service.listen();
  const servers = { store: 'postgres', pooled: options.pgbouncer, spares: options.spares ?? 2 };
  return withServers(cluster, servers, (databaseUrl) => race(cluster, service, { ...options, databaseUrl })).finally(
    () => service.close(),
  );
}

async function race(cluster, service, { seed, control, databaseUrl, onKill, ...sizes }) {
  const startedAt = Date.now();
  const random = seeded(seed);
  const workload = makeWorkload(sizes, random);
  const tasks = new Tasks({ cluster, service, workload, control });
  const [hits, halting] = [[], []];
  let isMoving = true;
  for (const [index, moment] of scheduleKills(sizes.kills, random).entries()) {
    isMoving = await tasks.waitForRoom();
    if (!isMoving) break;
    const progress = (index + 1) / sizes.kills;
    if (halting.length + 0.5 <= progress * sizes.halts) {
      halting.push(haltAndLift(halting.length, { cluster, service, control, databaseUrl }));
      // Its failure is reported after the kills.
      halting.at(-1).catch(() => {});
    }
    // Each kill gets its part of the tasks, or all would be over before the second one.
    tasks.startUpTo(Math.ceil(progress * sizes.tasks));
    hits.push(await kill(moment, { cluster, service, random }));
    onKill?.(hits.length);
  }
  const halts = await Promise.all(halting);
  if (isMoving) await tasks.waitForRoom(0);
  cluster.broken.throwIfAborted();

  const { record, attempts } = service;
  const { runs } = tasks;
  const reserved = await readReservations(cluster.client, workload.invoices);
  const violations = findViolations({ record, attempts, halts, reserved, runs });
  const endings = {};
  for (const { result } of runs) {
    const ending =
      result?.steps.find(({ error }) => error)?.error.code ?? result?.reason?.code ?? result?.status ?? 'open';
    endings[ending] = (endings[ending] ?? 0) + 1;
  }
  const quarter = (index) => hits.filter((hit, at) => hit && Math.floor((4 * at) / hits.length) === index).length;
  const figures = {
    tasks: runs.length,
    endings,
    tookResult: runs.filter((run) => takenBy(run, record).length > 0).length,
    invoices: workload.invoices.length,
    payments: record.filter(({ undoes }) => !undoes).length,
    undos: record.filter(({ undoes }) => undoes).length,
    inForce: inForce(record).length,
    kills: hits.length,
    hitWriteInFlight: hits.filter(Boolean).length,
    hitsByQuarter: [0, 1, 2, 3].map(quarter),
    halts: halts.length,
    writesMetByEachHalt: halts.map(({ met }) => met),
    ...service.counts,
    ...tasks.counts,
    seconds: Math.round((Date.now() - startedAt) / 1_000),
  };
  return { figures, violations, keepFiles: violations.length > 0 && !control };
}
