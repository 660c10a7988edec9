import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { faults } from './faults.mjs';
import { neighboursMark, toolIn, untrustedMark } from './tools.mjs';

/** Serves the tools of every run in `runs`, a map by ID, on loopback. */
export async function listen(runs) {
  const server = createServer(async (request, response) => {
    // Its sender may be killed in the middle of the request.
    const call = await json(request).catch(() => undefined);
    const service = runs.get(call?.run)?.service;
    if (service) response.end(JSON.stringify(await service.serve(call)));
    else response.destroy();
  });
  // A connection that is closed just as a tool reuses it would be a fault that no scenario has.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}

/** The other side of one scenario's tools. It notes every request in the run's record, and whether it applied it. */
export class Service {
  /** The requests that have no reply yet. */
  pending = new Set();
  #run;
  #calls;
  /** By request ID, the last deadline of the attempts that were said to be absent. They must not land any more. */
  #fences = new Map();

  constructor(run) {
    this.#run = run;
    this.#calls = run.record.calls;
  }

  async serve({ run: _run, prepared, ...request }) {
    if (request.args.key === neighboursMark) return { output: { [neighboursMark]: true } };
    const { fault, everyAttempt, undoFault } = this.#run.call(request.args.key);
    const { action, attempt } = request;
    // Even a call that keeps failing gets through once a person has had it sent again.
    const name = { run: attempt <= (everyAttempt ? 2 : 1) && fault, undo: attempt === 1 && undoFault }[action];
    const { before, act = ({ apply }) => apply() } = faults[name] ?? {};
    if (before && !prepared) return { before };

    const call = { ...request, at: Date.now(), fault: name || undefined };
    this.#calls.push(call);
    if (action === 'reconcile') {
      void this.#run.reach('lookUp');
      return { output: this.#lookUp(call.requestId, Date.now()) };
    }
    const reply = this.#play(call, act, before?.ignoreSignal);
    this.pending.add(reply);
    return reply.finally(() => this.pending.delete(reply));
  }

  /** What a truthful person says of a write. */
  settle(requestId) {
    const deadlines = this.#calls.filter((call) => call.requestId === requestId && call.action === 'run');
    return this.#lookUp(requestId, Math.max(Date.now(), ...deadlines.map(({ deadline }) => deadline)));
  }

  async #play(call, act, careless) {
    const run = this.#run;
    const { action, args, deadline } = call;
    await run.reach(action === 'undo' ? 'undo' : 'call', args.key, { deadline });
    const apply = (extra) => this.#apply(call, careless, extra);
    const reply = await act({ run, deadline, apply, applyLater: () => this.#applyLater(call) });
    if (call.appliedAt && action === 'run') await run.reach('applied', args.key, { deadline });
    call.repliedAt = Date.now();
    call.refused = reply.refusal !== undefined;
    return reply;
  }

  #apply(call, careless, extra) {
    const { requestId, deadline, args } = call;
    const { effect, delivery, untrusted } = toolIn(call.release, call.tool);
    const output = { receipt: requestId, key: args.key, ...(untrusted && { text: untrustedMark }), ...extra };
    // No two readings are the same, so one that is made again gives the write that it feeds other arguments.
    if (effect === 'read')
      return { output: { ...output, reading: `${args.key} reading ${this.#calls.indexOf(call)}` } };
    const once = delivery === 'at-most-once';
    if (!once && this.#happened(requestId)) return { output };
    if (deadline <= (this.#fences.get(requestId) ?? 0) || (once && !careless && Date.now() > deadline))
      return { refusal: 'The deadline has passed.', retryable: true };
    call.appliedAt = Date.now();
    return { output };
  }

  /** No look-up fences this off, so only waiting for `settles` keeps it from being made twice. */
  #applyLater(call) {
    if (!call.lateness) return;
    const landing = sleep(call.deadline + call.lateness - Date.now()).then(() => {
      call.appliedAt = Date.now();
      this.pending.delete(landing);
    });
    this.pending.add(landing);
  }

  #happened(requestId) {
    return this.#calls.find((call) => call.requestId === requestId && call.appliedAt);
  }

  /** Ynuo believes the answer, so the service keeps it true for the attempts whose deadline is `upTo` or earlier. */
  #lookUp(requestId, upTo) {
    const write = this.#happened(requestId);
    if (write) return { outcome: 'happened', output: { receipt: requestId, key: write.args.key } };
    this.#fences.set(requestId, Math.max(upTo, this.#fences.get(requestId) ?? 0));
    this.#run.record.absences.push({ requestId, at: Date.now() });
    return { outcome: 'absent' };
  }
}
