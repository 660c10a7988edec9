import { describeTask, isOpen } from '../../client/describe.js';
import { isPolled, noWorkerError } from '../../client/workers.js';
import type { TaskEvent, Wait } from '../../core/task.js';
import { note, print } from '../../platform/terminal/output.js';
import { toJson } from '../../platform/terminal/text.js';
import { Entries } from '../../report/entries.js';
import { aside, entryLine } from '../../report/timeline.js';
import { inOrder } from '../../report/trace.js';
import { visibleLine } from '../../report/visible.js';
import type { Session } from '../access/session.js';
import { isNoWorker, withTaskLog } from '../access/task-log.js';
import { settlingCommands } from '../output/waits.js';

const workerCheckInterval = 5_000;

/** Prints the log as it grows, until the task ends. It outwaits workers that are down. */
export async function follow(session: Session, id: string, { json }: { json?: boolean }): Promise<void> {
  const { temporal } = session;
  const run = await describeTask(temporal, id);
  const linesOf = json ? (events: TaskEvent[]) => events.map((event) => toJson(event)) : narrator(id);
  await withTaskLog(session, run, async (log) => {
    let [served, checkedAt] = [true, Date.now()];
    for (let open = true, first = true; open; first = false) {
      open = isOpen(await describeTask(temporal, id));
      const events = await log.news({ wait: open && !first }).catch((error): TaskEvent[] => {
        if (open && isNoWorker(error)) return [];
        throw error;
      });
      const lines = linesOf(events);
      if (lines.length > 0) await print(lines.join('\n'));
      if (!open || events.length > 0 || Date.now() - checkedAt < workerCheckInterval) continue;
      const polled = await isPolled(temporal, run.taskQueue);
      if (served && !polled) note(noWorkerError(run.taskQueue).message);
      [served, checkedAt] = [polled, Date.now()];
    }
  });
}

/** Executors work side by side, so a heading names the order whenever the speaker changes. */
function narrator(id: string): (events: TaskEvent[]) => string[] {
  const entries = new Entries();
  const headings = new Map<string, string>();
  let [speaker, startedAt] = [id, 0];
  return (events) => {
    const told = inOrder(events).flatMap((event) => {
      const { type, taskId, data = {} } = event;
      if (type === 'task') headings.set(taskId, visibleLine(`${data.agent} (${data.path})`));
      startedAt ||= Date.parse(event.at);
      const entry = entries.add(event);
      return entry && !entry.minor && type !== 'tool_call' ? [{ event, entry }] : [];
    });
    return told.flatMap(({ event: { type, taskId, data }, entry }) => {
      const heading = taskId === speaker || taskId === id ? [] : [aside(headings.get(taskId) ?? visibleLine(taskId))];
      speaker = taskId;
      const commands =
        type === 'waiting' && entry.open ? settlingCommands(id, data as unknown as Wait).split('\n') : [];
      const line = entryLine(entry, startedAt, taskId === id ? '' : '│ ');
      return [...heading, line, ...commands.map((command) => aside(command))];
    });
  };
}
