import { setImmediate as tick } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { linksIn, nextLink } from '../../bench/peers/support/links.mjs';
import { recorded } from '../../bench/peers/support/replies.mjs';
import { runProgram } from '../../bench/peers/support/run-program.mjs';

test.each([
  [1, 12],
  [4, 3],
])('code mode runs the recorded program for %i x %i calls, with all chains at once', async (chains, length) => {
  const { code } = JSON.parse(recorded.jobs[`${chains} x ${length}`].plan[0]);
  const seen = { calls: 0, running: 0, peak: 0 };
  async function follow_link({ link }) {
    seen.calls += 1;
    seen.peak = Math.max(seen.peak, ++seen.running);
    await tick();
    seen.running -= 1;
    return { next: nextLink(link) };
  }
  const answer = await runProgram(code.join('\n'), { follow_link });
  expect(seen).toEqual({ calls: 12, running: 0, peak: chains });
  expect(linksIn(answer).filter(({ depth }) => depth === length)).toHaveLength(chains);
});
