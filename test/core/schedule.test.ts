import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Schedule } from '../../src/core/machine/schedule.js';

const lanes = ['read', 'write', 'instruction', 'agent', 'wait'];
const kinds = { read: { tool: 'r' }, write: { tool: 'w' }, instruction: { instruction: '.' }, wait: { wait: 1 } };

/** Plans without cycles, in any order, whose dependencies are stated or implied by a reference. */
const plans = fc
  .array(
    fc.record({
      needs: fc.array(fc.nat(), { maxLength: 3 }),
      kind: fc.constantFrom(...Object.keys(kinds)),
      priority: fc.option(fc.integer({ min: 1, max: 5 }), { nil: undefined }),
    }),
    { minLength: 1, maxLength: 25 },
  )
  .map((drafts) =>
    drafts.map(({ needs, kind, priority }, n) => {
      const ids = n === 0 ? [] : needs.map((need) => `s${need % n}`);
      const link = kind === 'read' ? { args: { of: ids.map((id) => `{{steps.${id}}}`) } } : { requires: ids };
      return { step: { id: `s${n}`, priority, ...kinds[kind], ...link }, needs: ids, kind };
    }),
  )
  .chain((steps) => fc.shuffledSubarray(steps, { minLength: steps.length }));

const moves = fc.infiniteStream(
  fc.record({
    open: fc.subarray(lanes),
    finish: fc.nat(),
    status: fc.constantFrom('completed', 'completed', 'skipped', 'failed'),
    rebuild: fc.boolean(),
  }),
);

test('the schedule gives exactly the ready steps, by priority and place, also when it is built anew midway', () => {
  const property = fc.property(plans, moves, (plan, stream) => {
    const records = plan.map((entry) => ({ ...entry, status: 'pending' }));
    const build = () => new Schedule(records, (tool) => tool === 'w');
    const isMet = (id) => ['completed', 'skipped'].includes(records.find(({ step }) => step.id === id).status);
    const ready = (open) =>
      records
        .filter(({ status, needs, kind }) => status === 'pending' && open.includes(kind) && needs.every(isMet))
        .sort((a, b) => (a.step.priority ?? 3) - (b.step.priority ?? 3));
    let schedule = build();
    for (const { open, finish, status, rebuild } of stream) {
      if (rebuild) schedule = build();
      const taken = schedule.takeReady(open);
      expect(taken).toBe(ready(open)[0]);
      if (taken) taken.status = 'running';
      const running = records.filter((record) => record.status === 'running');
      if (running.length === 0 && ready(lanes).length === 0) break;
      const ended = running[finish % (running.length + 2)];
      if (ended) ended.status = status;
      if (ended && status !== 'failed') schedule.release(ended.step.id);
    }
    expect(schedule.takeReady(lanes)).toBeUndefined();
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});
