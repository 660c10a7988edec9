// The one follower of a task. It reads the log as that grows, and looks at Temporal only for what no log can say.
import { setTimeout as sleep } from 'node:timers/promises';
import { type LogCursor, readValue } from '../core/contracts/record.js';
import type { StreamPart } from '../core/conversation.js';
import type { TaskEvent } from '../core/events.js';
import { TaskFold } from '../core/task-fold.js';
import { isOpen } from './describe.js';
import { LogReader } from './log-reader.js';
import { retryWhileServerDown } from './outages.js';
import type { FoundTask, Records } from './records.js';
import { afterWorkflowTasks, completeStatus } from './status.js';
import type { WatchedPart } from './task.js';

/** The next parts of the log. With none, the task has just been looked at. */
interface Update {
  parts: StreamPart[];
  found: FoundTask;
  /** The log has more, which comes at once. */
  more?: boolean;
}

/** Each follower describes its task this often, since a terminated workflow logs nothing. A crowd does so more rarely. */
const lookInterval = { shortest: 1_000, perFollower: 60 };

let followers = 0;

function nextLook(): number {
  const interval = Math.max(lookInterval.shortest, followers * lookInterval.perFollower);
  // Apart, so that followers which began together don't look together.
  return Date.now() + interval * (1 - Math.random() / 4);
}

export async function* followLog(
  records: Records,
  id: string,
  start: Pick<LogCursor, 'after' | 'text'>,
  signal?: AbortSignal,
): AsyncGenerator<Update> {
  const look = (): Promise<FoundTask> => retryWhileServerDown(() => records.find(id), signal);
  let found = await look();
  const { key } = found.ref;
  let log = new LogReader(records, { ...found.ref, ...start }, signal);
  followers += 1;
  try {
    for (let [lookAt, closing] = [nextLook(), 2]; found.run && isOpen(found.run); ) {
      const { parts = [], more, ended } = (await log.next(found, lookAt)) ?? {};
      if (parts.length > 0) yield { parts, found, more };
      if (more || (!ended && Date.now() < lookAt)) continue;
      // The workflow closes a moment after it has recorded its result, or later if it has an `onEnd`.
      if (ended) await sleep(Math.min(closing, lookInterval.shortest), undefined, { signal });
      closing = ended ? 2 * closing : 2;
      [found, lookAt] = [await look(), nextLook()];
      yield { parts: [], found };
    }
    // The run that was followed may have turned out to be a repeat, which logs nothing.
    if (key !== undefined && found.ref.key !== key) {
      log.stop();
      log = new LogReader(records, { ...found.ref, ...start }, signal);
    }
    for await (const { parts, more } of log.rest(found)) yield { parts, found, more };
  } finally {
    followers -= 1;
    log.stop();
  }
}

/** The log from its start, and the open task's status whenever that has changed and the reader has seen all before it. */
export async function* watchTask(
  records: Records,
  id: string,
  { signal, ...wanted }: { text: boolean; signal?: AbortSignal },
): AsyncGenerator<WatchedPart> {
  const fold = new TaskFold(id);
  const asked = new Set<string>();
  let [shown, isStale, isDue, dueAt] = ['', false, false, 0];
  let latest: FoundTask | undefined;
  for await (const { parts, found, more } of followLog(records, id, { after: 0, ...wanted }, signal)) {
    for (const part of parts) {
      if ('at' in part) {
        fold.add(await withSteps(records, found, part));
        if (part.type === 'waiting' || part.type === 'wait_relayed') asked.add(part.data.id);
        isStale ||= part.type.startsWith('wait');
        isDue = true;
      }
      yield part;
    }
    // The first status shows what was acknowledged before it, as `status()` does.
    latest ??= await retryWhileServerDown(() => afterWorkflowTasks(records, found), signal);
    if (parts.length === 0) latest = found;
    // A long plan's status is costly, so the slower it is to make, the less often it is made.
    if (more || (parts.length > 0 && !isStale && !(isDue && Date.now() >= dueAt))) continue;
    if (isStale && parts.length > 0) latest = await retryWhileServerDown(() => records.find(id), signal);
    const { run } = latest;
    if (!run || !isOpen(run)) continue;
    const began = Date.now();
    const logged = { status: fold.status(), serial: fold.serial };
    const whole = await retryWhileServerDown(() => completeStatus(records, run, logged), signal);
    const status = { ...whole, waitingFor: whole.waitingFor.filter((wait) => asked.has(wait.id)) };
    const text = JSON.stringify(status);
    [isStale, isDue, dueAt] = [false, false, Date.now() + 10 * (Date.now() - began)];
    if (text !== shown) yield { type: 'status', status };
    shown = text;
  }
}

async function withSteps(records: Records, found: FoundTask, event: TaskEvent): Promise<TaskEvent> {
  if (event.type !== 'graph' || !event.data.stepsRef) return event;
  const steps = await readValue(await records.of(found), found.ref, event.data.stepsRef);
  return { ...event, data: Object.assign({ ...event.data }, { steps }) };
}
