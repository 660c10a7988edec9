import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { nextHolder, nextToPreempt } from '../../src/core/machine/resource-machine.js';

/** The first letter of the ID names the task. */
const ticket = (id, fields = {}) => ({ id, owner: id[0], priority: 3, preemptible: false, since: 0, ...fields });
const read = (id, priority) => ticket(id, { priority, preemptible: true });
const next = (limit, holders, waiters, now = 0) => nextHolder({ limit, holders, waiters }, now)?.id;

/** Whom the resource's workflow would ask to make way. */
function victims(limit, holders, waiters) {
  const queue = structuredClone({ limit, holders, waiters });
  const asked = [];
  for (let victim = nextToPreempt(queue); victim; victim = nextToPreempt(queue)) {
    victim.preempted = true;
    asked.push(victim.id);
  }
  return asked;
}

const anyPriority = fc.integer({ min: 1, max: 5 });
const tickets = (kind, maxLength) =>
  fc
    .array(
      fc.record({
        owner: fc.constantFrom('a', 'b', 'c'),
        priority: anyPriority,
        preemptible: fc.boolean(),
        since: fc.integer({ min: -30_000, max: 0 }),
      }),
      { maxLength },
    )
    .map((list) => list.map((fields, index) => ticket(`${fields.owner}-${kind}${index}`, fields)));
const anyQueue = fc.record({
  limit: fc.integer({ min: 1, max: 4 }),
  holders: tickets('h', 5),
  waiters: tickets('w', 6),
});
const always = (arbitrary, check) => fc.assert(fc.property(arbitrary, check), { seed: 4, numRuns: 300 });

describe('a free slot', () => {
  test('goes by priority, then to the task that holds fewest, then to the first come', () => {
    expect(next(1, [], [ticket('a', { since: -1 }), ticket('b', { priority: 2 })])).toBe('b');
    expect(next(4, [ticket('a1')], [ticket('a2', { since: -1 }), ticket('b')])).toBe('b');
    expect(next(1, [], [ticket('a'), ticket('b', { since: -1 })])).toBe('b');
  });

  test('is given whenever someone waits, and never past the limit', () =>
    always(anyQueue, ({ limit, holders, waiters }) => {
      expect(next(limit, holders, waiters) !== undefined).toBe(holders.length < limit && waiters.length > 0);
    }));

  test('never gives one task all of several slots while another waits, whatever its priority', () =>
    always(anyQueue, (queue) => {
      const chosen = nextHolder(queue, 0);
      if (!chosen || queue.limit === 1 || queue.waiters.every(({ owner }) => owner === chosen.owner)) return;
      expect(queue.holders.filter(({ owner }) => owner === chosen.owner).length + 1).toBeLessThan(queue.limit);
    }));

  test('goes to a waiter before newcomers once it has waited 5 s for each level between them', () =>
    always(fc.tuple(anyPriority, anyPriority), ([low, high]) => {
      const against = (now) =>
        next(1, [], [ticket('new', { priority: high, since: now }), ticket('old', { priority: low })], now);
      const caughtUp = Math.max((low - high) * 5_000, 1);
      expect(against(caughtUp)).toBe('old');
      if (low > high) expect(against(caughtUp - 1)).toBe('new');
    }));

  test('reaches the lowest priority though urgent calls come faster than they are served', () =>
    always(fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 70, maxLength: 70 }), (arrivals) => {
      let waiters = [ticket('low', { priority: 5 })];
      for (const [second, count] of arrivals.entries()) {
        const since = second * 1_000;
        for (let n = 0; n < count; n += 1) waiters.push(ticket(`urgent-${second}-${n}`, { priority: 1, since }));
        const served = next(1, [], waiters, since);
        waiters = waiters.filter(({ id }) => id !== served);
      }
      expect(waiters.map(({ id }) => id)).not.toContain('low');
    }));
});

describe('pre-emption', () => {
  test('takes one read for each more urgent waiter, the least important first', () => {
    const holders = [read('a', 3), read('b', 5), read('c', 4)];
    expect(victims(3, holders, [read('x', 1)])).toEqual(['b']);
    expect(victims(3, holders, [read('x', 1), read('y', 1)])).toEqual(['b', 'c']);
    expect(victims(3, holders, [read('x', 5)])).toEqual([]);
  });

  test('takes only reads, from a full resource, for a more urgent call of another task', () =>
    always(anyQueue, ({ limit, holders, waiters }) => {
      const asked = victims(limit, holders, waiters);
      expect(asked.length).toBeLessThanOrEqual(holders.length < limit ? 0 : waiters.length);
      for (const victim of holders.filter(({ id }) => asked.includes(id))) {
        expect(victim.preemptible).toBe(true);
        expect(waiters.some(({ owner, priority }) => owner !== victim.owner && priority < victim.priority)).toBe(true);
      }
    }));

  test('takes no slot that would leave one task with all of them', () => {
    expect(victims(2, [read('x1', 1), read('a', 5)], [read('x2', 1), read('b', 5)])).toEqual([]);
    expect(victims(2, [read('a', 5), read('b', 4)], [read('x1', 1), read('x2', 1)])).toEqual(['a']);
  });
});
