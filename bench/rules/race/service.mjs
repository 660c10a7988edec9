import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/** The share of writes that lose their request, and of those that lose their reply. */
const lostRequests = 0.05;
const lostReplies = 0.15;

/** A payment service that deduplicates nothing, and knows nothing of keys or caps. */
export class Service {
  /** Its record: each payment and undo that it has made, in order. An undo has `undoes`, the `payment` that it reverses. */
  record = [];
  /** Each attempt that a tool has begun, with the time at which the service heard of it. */
  attempts = [];
  /** The attempts that have no reply yet. */
  inFlight = new Map();
  counts = { declined: 0, lostRequests: 0, lostReplies: 0, refusedAsLate: 0, lookUps: 0 };
  /** Hears of each moment of a write. At `arrived` it may answer `drop` or `delay`. */
  onMoment = async () => undefined;
  onWaiting = () => {};
  #delayed = new Map();
  #server = createServer((request, response) => {
    json(request).then(
      async (call) => {
        const reply = await this.#serve(request.url, call);
        if (reply) response.end(JSON.stringify(reply));
        else response.destroy();
        if (request.url === '/write') await this.onMoment('answered', call);
      },
      () => response.destroy(), // Its sender was killed in the middle of the request.
    );
  });

  constructor(random) {
    this.random = random;
  }

  async listen() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  /** What became of a write, once nothing of it is on its way. */
  async finalOutcome(requestId) {
    await this.#delayed.get(requestId)?.applied;
    return this.#outcome(requestId);
  }

  #outcome(requestId) {
    const made = this.record.find((write) => write.requestId === requestId);
    return made ? { outcome: 'happened', output: { payment: made.payment } } : { outcome: 'absent' };
  }

  /** Without a reply, the connection is cut. */
  async #serve(path, call) {
    if (path === '/waiting') {
      this.onWaiting(call);
      return {};
    }
    if (path === '/outcome') {
      this.counts.lookUps += 1;
      // On a busy machine the timer of a delay may be overdue.
      const isDue = Date.now() >= this.#delayed.get(call.requestId)?.deadline;
      return { output: isDue ? await this.finalOutcome(call.requestId) : this.#outcome(call.requestId) };
    }
    const attempt = `${call.requestId}:${call.attempt}`;
    if (path === '/write') return this.#write(call).finally(() => this.inFlight.delete(attempt));
    this.attempts.push({ ...call, heardAt: Date.now() });
    this.inFlight.set(attempt, call);
    await this.onMoment('unsent', call);
    return {};
  }

  async #write(call) {
    if (Date.now() > call.deadline) {
      this.counts.refusedAsLate += 1;
      return { error: 'The deadline has passed.', retryable: true };
    }
    const draw = this.random.next();
    const fate = await this.onMoment('arrived', call);
    if (fate === 'drop') return undefined;
    if (fate === 'delay') {
      // Until just before its deadline, so that a look-up made meanwhile says "absent" of a write that will happen.
      const applied = sleep(Math.max(call.deadline - 200 - Date.now(), 0)).then(() => this.#apply(call));
      this.#delayed.set(call.requestId, { applied, deadline: call.deadline });
      return applied;
    }
    if (draw < lostRequests) {
      this.counts.lostRequests += 1;
      return undefined;
    }
    const reply = this.#apply(call);
    await this.onMoment('applied', call);
    if (draw >= lostRequests + lostReplies) return reply;
    this.counts.lostReplies += 1;
    return undefined;
  }

  #apply({ requestId, taskId, principal, invoice, cents, undoes, isDeclined }) {
    if (isDeclined) {
      this.counts.declined += 1;
      return { error: 'The payment was declined.', retryable: false };
    }
    const payment = `P-${this.record.length}`;
    this.record.push({ payment, requestId, taskId, principal, invoice, cents, undoes });
    return { output: { payment } };
  }
}

/** The payments of a record that it has not undone. */
export function inForce(record) {
  const undone = new Set(record.map(({ undoes }) => undoes));
  return record.filter(({ payment, undoes }) => !undoes && !undone.has(payment));
}

export const sum = (payments) => payments.reduce((total, { cents }) => total + cents, 0);
