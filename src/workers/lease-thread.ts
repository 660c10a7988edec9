// Renews a worker's lease and judges the others', in a thread, so that it goes on while a tool blocks the event loop.
import { readFileSync, readlinkSync } from 'node:fs';
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { messageOf } from '../core/errors.js';
import { maxSilence } from '../core/limits.js';
import {
  type HeldActivity,
  type Lease,
  type LeasePlace,
  type Leases,
  openLeases,
} from '../platform/store/fleet/leases.js';

export interface ThreadData {
  place: LeasePlace;
  own: Pick<Lease, 'id' | 'namespace' | 'taskQueue' | 'identity' | 'liveness'>;
  host: string;
  interval: number;
  /** Has `Note`s. They are read at each renewal, so a quick step doesn't wake the thread. */
  notes: MessagePort;
}

export type Note = { hold: HeldActivity } | { drop: string } | 'awake';

/** These renew at once. A question is answered by a report with its number and every lease's activities. */
export type Request = { question: number } | { remove: string } | 'stop';

/** A worker that is `gone` has certainly ended. One that is `silent` has not renewed its lease for its liveness. */
export type JudgedLease = Lease & { death?: 'gone' | 'silent' };

export type Report = { question: number } & ({ leases: JudgedLease[] } | { problem: string });

const blockedAfter = 2_000;
const recoveryTime = 10_000;
/** A process that is known to exist is only paused, and gets at least this long. */
const maxPause = 4_000;
/** After an outage, the other workers need time to connect again. */
const timeToReconnect = 5_000;

const { place, own, host, interval, notes } = workerData as ThreadData;
const port = parentPort as MessagePort;
const machine = [
  host,
  tryRead(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()),
  tryRead(() => readlinkSync('/proc/self/ns/pid')),
].join(' ');
const held = new Map<string, HeldActivity>();
/** When each lease was first seen as it is now. Like all times here it is by this thread's clock, which never jumps. */
let sightings = new Map<string, { renewedAt: number; since: number }>();
let awakeAt = performance.now();
let blockedAt = Number.NEGATIVE_INFINITY;
/** Only silence after this counts, since an outage or a pause of the machine silences every worker. */
let listeningSince = 0;
let exchangedAt: number | undefined;

function tryRead(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}

function ownLease(): Lease {
  const now = performance.now();
  for (let next = receiveMessageOnPort(notes); next; next = receiveMessageOnPort(notes)) {
    const note: Note = next.message;
    if (note === 'awake') awakeAt = now;
    else if ('hold' in note) held.set(note.hold.key, note.hold);
    else held.delete(note.drop);
  }
  const isBlocked = now - awakeAt > blockedAfter;
  if (isBlocked) blockedAt = now;
  const hasLapsed = ({ deadline }: HeldActivity): boolean =>
    deadline === undefined ? now - awakeAt > Math.max(maxSilence, own.liveness) : Date.now() > deadline;
  return {
    ...own,
    machine,
    pid: process.pid,
    renewedAt: Date.now(),
    state: isBlocked ? 'blocked' : now - blockedAt < recoveryTime ? 'recovering' : 'running',
    activities: [...held.values()].map((activity) => ({ ...activity, lapsed: isBlocked && hasLapsed(activity) })),
  };
}

function exists(pid: number): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
  // One whose parent has not yet collected it is a zombie.
  return !/\) Z [^)]*$/.test(tryRead(() => readFileSync(`/proc/${pid}/stat`, 'utf8')));
}

function judge(leases: Lease[], askedAt: number): JudgedLease[] {
  const now = performance.now();
  if (now - (exchangedAt ?? now) > interval + own.liveness / 2) listeningSince = now + timeToReconnect;
  exchangedAt = now;
  const earlier = sightings;
  sightings = new Map();
  return leases.map((lease) => {
    const { id, renewedAt, liveness } = lease;
    const seen = earlier.get(id);
    const since = seen?.renewedAt === renewedAt ? seen.since : now;
    sightings.set(id, { renewedAt, since });
    const isNear = lease.machine === machine;
    // Two machines may look alike, so the lease must have stood still as well.
    const hasExited = isNear && askedAt - since > liveness / 8 && !exists(lease.pid);
    if (lease.state === 'stopped' || hasExited) return { ...lease, death: 'gone' };
    const silence = askedAt - Math.max(since, listeningSince);
    return silence > Math.max(liveness, isNear ? maxPause : 0) ? { ...lease, death: 'silent' } : lease;
  });
}

const requests: Request[] = [];
let wake = (): void => {};
port.on('message', (request: Request) => {
  requests.push(request);
  wake();
});

let leases: Leases | undefined;
for (let isStopping = false, question = 0; !isStopping; ) {
  const taken = requests.splice(0);
  const answered = question;
  for (const request of taken) {
    if (request === 'stop') isStopping = true;
    else if ('question' in request) question = request.question;
  }
  try {
    leases ??= await openLeases(place);
    for (const request of taken) if (request !== 'stop' && 'remove' in request) await leases.remove(request.remove);
    const askedAt = performance.now();
    // The lease stays, since Temporal may have given the worker something just as it stopped polling.
    const lease: Lease = { ...ownLease(), ...(isStopping && { state: 'stopped' }) };
    const judged = judge(await leases.exchange(lease, question > answered), askedAt);
    if (question > answered || lease.state !== 'blocked')
      port.postMessage({ question, leases: judged } satisfies Report);
  } catch (error) {
    port.postMessage({ question, problem: messageOf(error) } satisfies Report);
  }
  if (isStopping || requests.length > 0) continue;
  await new Promise<void>((resolve) => {
    const timer = setTimeout(resolve, interval);
    wake = () => resolve(clearTimeout(timer));
  });
}
await leases?.close();
port.close();
notes.close();
