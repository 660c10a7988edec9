import { Cluster } from '../../chaos/cluster.mjs';
import { seeded } from '../../support/random.mjs';
import { withServers } from '../rig.mjs';
import { checkReserved, fill, withDatabase } from './fill.mjs';

const warmUpRounds = 2;

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

/** The time of a whole task of chained writes, in milliseconds for each. */
async function timeTask({ client, broken: signal }, tool, { steps: length, random }) {
  const steps = Array.from({ length }, (_, index) => ({
    id: `s${index}`,
    tool,
    args: { invoice: `INV-${random.next()}-${random.next()}`, cents: 100 + Math.floor(random.next() * 500_000) },
    requires: index > 0 ? [`s${index - 1}`] : [],
  }));
  const startedAt = performance.now();
  const task = await client.start({ agent: 'payables', plan: { steps }, context: { company: 'acme' } });
  const { status, reason } = await task.result({ signal, onWarning() {} });
  if (status !== 'done') throw new Error(`A task of ${tool} writes ${status}: ${reason?.message}`);
  return (performance.now() - startedAt) / length;
}

async function compare(cluster, options) {
  const times = { plain: [], ruled: [] };
  for (let round = -warmUpRounds; round < options.rounds; round += 1)
    // They take turns at going first, so that a drift favours neither.
    for (const tool of round % 2 ? ['ruled', 'plain'] : ['plain', 'ruled']) {
      const time = await timeTask(cluster, tool, options);
      if (round >= 0) times[tool].push(time);
    }
  const [plainMs, ruledMs] = [median(times.plain), median(times.ruled)];
  const ratios = times.ruled.map((time, round) => time / times.plain[round]);
  return {
    plainMs,
    ruledMs,
    ratio: ruledMs / plainMs,
    lowestRound: Math.min(...ratios),
    highestRound: Math.max(...ratios),
  };
}

/** Compares the two writes on a new store, and again once it has been filled. */
export async function measureStore(store, { seed, earlier, ...sizes }) {
  const options = { ...sizes, random: seeded(seed) };
  const ruledWrites = (warmUpRounds + sizes.rounds) * sizes.steps;
  const cluster = new Cluster({ program: new URL('worker.mjs', import.meta.url), size: 1 });
  const { rows } = await withServers(cluster, { store }, async (databaseUrl) => {
    const withStore = (work) => withDatabase(cluster.settings.home, databaseUrl, work);
    const empty = await compare(cluster, options);
    await withStore((db) => checkReserved(db, ruledWrites));

    // The fill would keep a worker from SQLite. A new one also gives both comparisons the same warm-up.
    const [worker] = cluster.workers;
    await cluster.kill(worker);
    const fillStart = Date.now();
    await withStore((db) => fill(db, earlier));
    const fillSeconds = Math.round((Date.now() - fillStart) / 1_000);
    await cluster.replace(worker);
    const filled = await compare(cluster, options);
    await withStore((db) => checkReserved(db, earlier + 2 * ruledWrites));
    return {
      rows: [
        { store, earlier: 0, ...empty },
        { store, earlier, fillSeconds, ...filled },
      ],
    };
  });
  return rows;
}
