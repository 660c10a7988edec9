import type { TaskEvent } from '../../core/events.js';
import { isWithinTask } from '../../core/names.js';
import { holdsCalls } from '../../core/status.js';
import { note, print } from '../../platform/terminal/output.js';
import { toJson } from '../../platform/terminal/text.js';
import { Entries } from '../../report/entries.js';
import { escapeLine } from '../../report/escape.js';
import { alignedLine, entryLine } from '../../report/timeline.js';
import type { CliContext } from '../access/connect.js';
import { settlingCommands } from '../output/waits.js';

/** Prints the log as it grows, until the task ends. It keeps waiting while workers are down. */
export async function followLog({ ynuo }: CliContext, id: string, { json }: { json?: boolean }): Promise<void> {
  const linesOf = json ? (event: TaskEvent) => [toJson(event)] : createEventFormatter(id);
  let warned: string | undefined;
  for await (const part of ynuo.task(id).watch({ text: false })) {
    const lines = 'at' in part && isWithinTask(part.taskId, id) ? linesOf(part) : [];
    if (lines.length > 0) await print(lines.join('\n'));
    if (part.type !== 'status') continue;
    const { warning } = part.status;
    // The log itself tells of a halt.
    if (warning && warning.code !== warned && !holdsCalls(warning)) note(warning.message);
    warned = warning?.code;
  }
}

/** Sub-agents run in parallel, so a heading names the sub-agent whenever the events switch to another one. */
function createEventFormatter(id: string): (event: TaskEvent) => string[] {
  const entries = new Entries();
  const headings = new Map<string, string>();
  let [currentTaskId, startedAt] = [id, 0];
  return (event) => {
    const { type, taskId, data } = event;
    if (type === 'task') headings.set(taskId, escapeLine(`${data.agent} (${data.path})`));
    startedAt ||= Date.parse(event.at);
    const entry = entries.add(event);
    if (!entry || entry.minor || type === 'tool_call') return [];
    const heading = taskId === currentTaskId || taskId === id ? [] : [headings.get(taskId) ?? escapeLine(taskId)];
    currentTaskId = taskId;
    const commands = type === 'waiting' ? settlingCommands(id, data.wait ?? data).split('\n') : [];
    const line = entryLine(entry, startedAt, taskId === id ? '' : '│ ');
    return [...heading.map((text) => alignedLine(text)), line, ...commands.map((command) => alignedLine(command))];
  };
}
