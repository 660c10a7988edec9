// Replaces this process's time and chance. Import it first, since some libraries keep what they find when they load.
import { AsyncResource } from 'node:async_hooks';
import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';

const realImmediate = setImmediate;
const epoch = Date.UTC(2030, 0, 1);
/** Longer than anything is cached, so that no scenario finds what an earlier one left. */
const gap = 30 * 24 * 3_600_000;

let elapsed = 0;
let earlier = 0;
let state = 0;
/** The timers that are due last come first, and of equal ones the later. */
let queue = [];

/** The next draw from 0 to 1, by Mulberry32. */
function next() {
  state = (state + 0x6d2b79f5) | 0;
  let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
  mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
  return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
}

export const random = {
  chance: (share) => share > 0 && next() < share,
  between: (least, most) => least + next() * (most - least),
  pick: (items) => items[Math.floor(next() * items.length)],
};

export function after(milliseconds, fire) {
  const timer = { due: elapsed + milliseconds, fire };
  let index = queue.length;
  while (index > 0 && queue[index - 1].due <= timer.due) index -= 1;
  queue.splice(index, 0, timer);
  return timer;
}

export function cancel(timer) {
  if (timer) timer.fire = undefined;
}

export const wait = (milliseconds) => new Promise((resolve) => after(milliseconds, resolve));

/**
 * Runs `play` from the same moment and the seed's draws. Time moves on only when nothing else can run, so `play` must
 * wait for nothing real, such as a file or a socket.
 */
export function simulateTime(seed, play) {
  earlier += gap;
  elapsed = 0;
  queue = [];
  state = crypto.createHash('sha256').update(seed).digest().readInt32BE();
  return new Promise((resolve, reject) => {
    let isOver = false;
    play()
      .then(resolve, reject)
      .finally(() => {
        isOver = true;
      });
    const advance = () => {
      if (isOver) return;
      let timer = queue.pop();
      while (timer && !timer.fire) timer = queue.pop();
      if (!timer) return reject(new Error('The simulation waits for something that is not simulated.'));
      elapsed = timer.due;
      realImmediate(advance);
      timer.fire();
    };
    realImmediate(advance);
  });
}

const delayOf = (milliseconds) => Math.max(milliseconds || 0, 1);

class Timeout {
  constructor(callback, milliseconds, args, repeats) {
    const context = new AsyncResource('Timeout');
    const fire = () => {
      if (repeats) this.timer = after(milliseconds, fire);
      context.runInAsyncScope(callback, undefined, ...args);
    };
    this.timer = after(milliseconds, fire);
  }

  ref() {
    return this;
  }

  unref() {
    return this;
  }
}

/** As Node's own, without the cost of a stack. */
const aborted = ({ reason }) => ({ name: 'AbortError', code: 'ABORT_ERR', message: 'It was aborted.', cause: reason });

function sleep(milliseconds, value, { signal } = {}) {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return reject(aborted(signal));
    const stop = () => {
      cancel(timer);
      reject(aborted(signal));
    };
    const timer = after(delayOf(milliseconds), () => {
      signal?.removeEventListener('abort', stop);
      resolve(value);
    });
    signal?.addEventListener('abort', stop, { once: true });
  });
}

const turn = () => random.between(0, 0.3);
const clear = (timeout) => cancel(timeout?.timer);
const hex = (digits) => Array.from({ length: digits }, () => Math.floor(next() * 16).toString(16)).join('');

Date.now = () => epoch + Math.floor(elapsed);
Object.assign(globalThis, {
  Date: new Proxy(Date, { construct: (Real, args) => new Real(...(args.length > 0 ? args : [Real.now()])) }),
  setTimeout: (callback, milliseconds, ...args) => new Timeout(callback, delayOf(milliseconds), args),
  setInterval: (callback, milliseconds, ...args) => new Timeout(callback, delayOf(milliseconds), args, true),
  setImmediate: (callback, ...args) => new Timeout(callback, turn(), args),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
});
Object.assign(timers, { setTimeout: sleep, setImmediate: (value) => wait(turn()).then(() => value) });
performance.now = () => earlier + Math.floor(elapsed);
AbortSignal.timeout = (milliseconds) => {
  const controller = new AbortController();
  after(milliseconds, () => controller.abort(new DOMException('The time is up.', 'TimeoutError')));
  return controller.signal;
};
Math.random = next;
crypto.randomUUID = () => [8, 4, 4, 4, 12].map(hex).join('-');
syncBuiltinESMExports();
