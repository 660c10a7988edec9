import { expect, test } from 'vitest';
import { messageOf, ToolError } from '../../src/core/errors.js';

const circle = { detail: 'Seat taken' };
circle.cause = circle;
const unreadable = Object.defineProperty({ detail: 'Seat taken' }, 'message', {
  get() {
    throw new Error('no');
  },
});
const response = { status: 409, data: { error: 'Seat taken' }, config: { headers: { key: 'sent' } } };
const revoked = Proxy.revocable({}, {});
revoked.revoke();

test.each(
  [
    [{ status: 409, error: { detail: 'Seat taken' } }, 'Seat taken (status 409)'],
    [{ errors: [{ message: 'No seat' }, 'No meal'] }, 'No seat (No meal)'],
    [new AggregateError([new Error('No seat'), new Error('No meal')]), 'No seat (No meal)'],
    [new Error('fetch failed', { cause: new Error('refused') }), 'fetch failed (refused)'],
    [new Error('Booking: refused', { cause: new Error('refused') }), 'Booking: refused'],
    [Object.assign(new Error('Request failed'), { response }), 'Request failed (Seat taken; status 409)'],
    [Object.assign(new Error(''), { code: 'ECONNRESET' }), 'ECONNRESET'],
    [new TypeError(''), 'TypeError with no message'],
    [new Response('', { status: 409, statusText: 'Conflict' }), 'Conflict (status 409)'],
    [Object.assign(Object.create(null), { seat: '4A', left: 0 }), 'seat: 4A, left: 0'],
    [{ message: { text: 'Seat taken' } }, 'text: Seat taken'],
    [new ToolError('No seat', { cause: new Error('private') }), 'No seat'],
    [circle, 'Seat taken'],
    [unreadable, 'Seat taken'],
    [Symbol('x'), 'Symbol(x)'],
    [undefined, 'undefined'],
  ].map(([thrown, words]) => [words, thrown]),
)('what was thrown is told as "%s"', (words, thrown) => {
  expect(messageOf(thrown)).toBe(words);
});

test('a message is bounded, and reading one never throws', () => {
  expect(messageOf({ errors: Array.from({ length: 1e4 }, (_, n) => `${n}`.repeat(1e4)) }).length).toBe(20_000);
  expect(messageOf(revoked.proxy)).toBe('an error that cannot be read');
});
