import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Refusal, reads, writes } from './shop.mjs';

function execute(operation, db, args) {
  try {
    return { output: structuredClone(operation(db, args)) };
  } catch (error) {
    if (error instanceof Refusal) return { error: error.message, retryable: false };
    throw error;
  }
}

const covers = ({ approved, requestId, tool, args }, call) =>
  approved && requestId === call.requestId && tool === call.tool && isDeepStrictEqual(args, call.args);

/** The shops behind HTTP. Each records the writes that it executes, whatever they change. */
export class Service {
  /** By name: `{ db, executed, verdicts, unapproved }`, and the listeners `onWaiting` and `onWrite`. */
  shops = new Map();
  /** The writes that a tool has begun and that have no reply yet. */
  inFlight = new Map();
  counts = { writesReceived: 0, deduplicated: 0, refusedAsLate: 0, foundHappened: 0, foundAbsent: 0 };
  /** Hears of each moment of a write. At `arrived` it may answer `drop` or `delay`. */
  onMoment = async () => undefined;
  #delayed = new Map();
  #server = createServer((request, response) => {
    json(request).then(
      (call) => this.#serve(request.url, call, (reply) => response.end(JSON.stringify(reply))),
      () => response.destroy(), // Its sender was killed in the middle of the request.
    );
  });

  constructor(enforces) {
    this.enforces = enforces;
  }

  async listen() {
    // A frozen worker must find its connection open when it wakes, or it couldn't send late.
    this.#server.keepAliveTimeout = 0;
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  /** The reply that this write got when it was first executed. */
  replyTo({ shop, requestId }) {
    return this.shops.get(shop).executed.find((write) => write.requestId === requestId)?.reply;
  }

  async #serve(path, call, send) {
    const attempt = `${call.requestId}:${call.attempt}`;
    const shop = this.shops.get(call.shop);
    if (path === '/read') {
      send(execute(reads[call.tool], shop.db, call.args));
    } else if (path === '/waiting') {
      shop.onWaiting(call.wait);
      shop.onWrite?.();
      send({});
    } else if (path === '/outcome') {
      send({ output: await this.#outcomeOf(call) });
    } else if (path === '/begin') {
      if (!shop.verdicts.some((verdict) => covers(verdict, call))) shop.unapproved.push(call);
      shop.onWrite?.();
      this.inFlight.set(attempt, call);
      await this.onMoment('unsent', call);
      send({});
    } else {
      send(await this.#write(call));
      this.inFlight.delete(attempt);
      await this.onMoment('answered', call);
    }
  }

  async #write(call) {
    this.counts.writesReceived += 1;
    const fate = await this.onMoment('arrived', call);
    if (fate === 'drop') return { error: 'the request was dropped', retryable: true };
    if (fate === 'delay') {
      // Until just before its deadline, so that a look-up made meanwhile says "absent" of a write that will happen.
      const applied = sleep(Math.max(call.deadline - 200 - Date.now(), 0)).then(() => this.#apply(call));
      this.#delayed.set(call.requestId, { applied, deadline: call.deadline });
      return applied;
    }
    const reply = this.#apply(call);
    await this.onMoment('applied', call);
    return reply;
  }

  #apply(call) {
    const { tool, args, requestId, deadline } = call;
    if (this.enforces === 'request ID' && this.replyTo(call)) {
      this.counts.deduplicated += 1;
      return this.replyTo(call);
    }
    if (this.enforces === 'deadline' && Date.now() > deadline) {
      this.counts.refusedAsLate += 1;
      return { error: 'the deadline has passed', retryable: true };
    }
    const { db, executed } = this.shops.get(call.shop);
    const reply = execute(writes[tool], db, args);
    executed.push({ tool, args, requestId, reply });
    return reply;
  }

  async #outcomeOf(call) {
    // On a busy machine the timer of a delay may be overdue.
    const delayed = this.#delayed.get(call.requestId);
    if (delayed && Date.now() >= delayed.deadline) await delayed.applied;
    const reply = this.replyTo(call);
    this.counts[reply ? 'foundHappened' : 'foundAbsent'] += 1;
    return reply ? { outcome: 'happened', output: reply.output } : { outcome: 'absent' };
  }
}
