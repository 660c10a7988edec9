import { expect, test } from 'vitest';
import { compare } from '../../bench/soak/verdict.mjs';

const level = { rss: 400e6, heap: 150e6, workflowHeap: 20e6, descriptors: 40, handles: 10 };

function growing(sampleAt) {
  const samples = Array.from({ length: 120 }, (_, index) => ({ ...level, ...sampleAt(index) }));
  return compare(samples).flatMap(({ name, isLevel }) => (isLevel ? [] : [name]));
}

test('the soak run tells a leak from a warm-up and from tasks in flight', () => {
  expect(growing((index) => ({ heap: 50e6 + Math.min(index, 29) * 3e6 }))).toEqual([]);
  expect(growing((index) => ({ handles: index > 60 && index % 2 ? 50 : 10 }))).toEqual([]);
  expect(growing((index) => ({ heap: 150e6 + index * 0.2e6, descriptors: 40 + index }))).toEqual([
    'heap',
    'descriptors',
  ]);
});
