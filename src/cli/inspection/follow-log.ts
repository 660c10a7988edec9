import { describeTask, isOpen } from '../../client/describe.js';
import { isPolled, noWorkerError } from '../../client/workers.js';
import type { TaskEvent, Wait } from '../../core/task.js';
import { note, print } from '../../platform/terminal/output.js';
import { toJson } from '../../platform/terminal/text.js';
import { Entries } from '../../report/entries.js';
import { escapeLine } from '../../report/escape.js';
import { alignedLine, entryLine } from '../../report/timeline.js';
import { inOrder } from '../../report/trace.js';
import type { CliContext } from '../access/connect.js';
import { isNoWorker, withTaskLog } from '../access/task-log.js';
import { settlingCommands } from '../output/waits.js';

const workerCheckInterval = 5_000;

/** Prints the log as it grows, until the task ends. It keeps waiting while workers are down. */
export async function followLog(context: CliContext, id: string, { json }: { json?: boolean }): Promise<void> {
  const { temporal } = context;
  const run = await describeTask(temporal, id);
  const linesOf = json ? (events: TaskEvent[]) => events.map((event) => toJson(event)) : createEventFormatter(id);
  await withTaskLog(context, run, async (log) => {
    let [served, checkedAt] = [true, Date.now()];
    for (let open = true, first = true; open; first = false) {
      open = isOpen(await describeTask(temporal, id));
      const events = await log.readNew({ wait: open && !first }).catch((error): TaskEvent[] => {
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

/** Sub-agents run in parallel, so a heading names the sub-agent whenever the events switch to another one. */
function createEventFormatter(id: string): (events: TaskEvent[]) => string[] {
  const entries = new Entries();
  const headings = new Map<string, string>();
  let [currentTaskId, startedAt] = [id, 0];
  return (events) => {
    const shown = inOrder(events).flatMap((event) => {
      const { type, taskId, data = {} } = event;
      if (type === 'task') headings.set(taskId, escapeLine(`${data.agent} (${data.path})`));
      startedAt ||= Date.parse(event.at);
      const entry = entries.add(event);
      return entry && !entry.minor && type !== 'tool_call' ? [{ event, entry }] : [];
    });
    return shown.flatMap(({ event: { type, taskId, data }, entry }) => {
      const heading =
        taskId === currentTaskId || taskId === id ? [] : [alignedLine(headings.get(taskId) ?? escapeLine(taskId))];
      currentTaskId = taskId;
      const commands =
        type === 'waiting' && entry.open ? settlingCommands(id, data as unknown as Wait).split('\n') : [];
      const line = entryLine(entry, startedAt, taskId === id ? '' : '│ ');
      return [...heading, line, ...commands.map((command) => alignedLine(command))];
    });
  };
}
