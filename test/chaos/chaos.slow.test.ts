import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Cluster } from '../../bench/chaos/cluster.mjs';
import { runVariant } from '../../bench/chaos/run.mjs';
import { generatedWorkload, retailWorkload } from '../../bench/chaos/workloads.mjs';
import { dataPath, hasData } from '../support/shared-data.js';

const cluster = new Cluster();
beforeAll(() => cluster.start());
afterAll(() => cluster.stop());

const onWorker = (...moments) => moments.map((moment) => ({ target: 'worker', moment }));
const run = (variant, faults, workload = generatedWorkload(faults.length)) =>
  runVariant(cluster, variant, { workload, faults });

describe('every effect happens once', () => {
  test('when a frozen worker sends late, and the service enforces the request ID', async () => {
    const { violations, figures } = await run('stall-request-id', onWorker('unsent'));
    expect(violations).toEqual([]);
    expect(figures.deduplicated).toBeGreaterThan(0);
  });

  test('when a frozen worker sends late, and the service enforces the deadline', async () => {
    const { violations, figures } = await run('stall-deadline', onWorker('unsent'));
    expect(violations).toEqual([]);
    expect(figures.refusedAsLate).toBeGreaterThan(0);
  });

  test('when workers are killed, and at-most-once tools reconcile', async () => {
    const { violations, figures } = await run('reconcile', onWorker('applied', 'dropped', 'delayed'));
    expect(violations).toEqual([]);
    expect(figures).toMatchObject({ hitWriteInFlight: 3, neededPerson: 0 });
    expect(figures.foundHappened).toBeGreaterThan(0);
    expect(figures.foundAbsent).toBeGreaterThan(0);
  });

  test.skipIf(!hasData('retail'))('in retail tasks whose workers are killed', async () => {
    const { db, tasks } = retailWorkload(dataPath('retail'));
    const some = tasks.filter(({ id }) => ['retail-2', 'retail-16', 'retail-104'].includes(id));
    const { violations, figures } = await run('deduplicate', onWorker('applied'), { db, tasks: some });
    expect(violations).toEqual([]);
    expect(figures).toMatchObject({ tasks: 3, writes: 9, hitWriteInFlight: 1 });
  });

  test('when a worker and the server are killed, and the service deduplicates', async () => {
    const faults = [...onWorker('applied'), { target: 'server', moment: 'applied' }];
    const { violations, figures } = await run('deduplicate', faults);
    expect(violations).toEqual([]);
    expect(figures).toMatchObject({ hitWriteInFlight: 2, neededPerson: 0 });
    expect(figures.deduplicated).toBeGreaterThan(0);
  });
});

test('the check finds the double where nothing guards against it', async () => {
  const { violations } = await run('control', onWorker('applied'));
  expect(violations).toContainEqual({ kind: 'doubled', message: expect.stringContaining('executed 2 times') });
});
