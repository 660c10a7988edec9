// The log of one task and its sub-agents, as `show` and `report` need it.

import type { FoundTask, Reader } from '../../client/records.js';
import { type LogPage, readValue } from '../../core/contracts/record.js';
import type { TaskEvent } from '../../core/events.js';
import type { Json } from '../../core/json.js';
import { isWithinTask } from '../../core/names.js';
import { storedFields } from '../../report/facts.js';

/** Bounds memory: each large value is fetched whole, although a report shows only its start. */
const maxChars = 200_000_000;
/** Each that a worker reads takes a workflow. */
const maxValues = { direct: 20_000, throughWorker: 200 };

/** The events so far, with the steps of large plans in place. */
export async function readLog(read: Reader, { ref }: FoundTask): Promise<TaskEvent[]> {
  const events: TaskEvent[] = [];
  for (let after: number | undefined = 0; after !== undefined; ) {
    const [page]: LogPage[] = await read('followLogs', { cursors: [{ ...ref, after, text: false }], waitFor: 0 });
    // All sub-agents of a root task share its log.
    events.push(...((page?.parts ?? []) as TaskEvent[]).filter(({ taskId }) => isWithinTask(taskId, ref.taskId)));
    after = page?.more ? page.parts.at(-1)?.position : undefined;
  }
  for (const { type, data } of events)
    if (type === 'graph' && data.stepsRef) Object.assign(data, { steps: await readValue(read, ref, data.stepsRef) });
  return events;
}

/** Puts large inputs and outputs in place of their references. */
export async function loadLargeValues(read: Reader, task: FoundTask, events: TaskEvent[]): Promise<void> {
  const values = new Map<string, Json>();
  const most = read.isDirect ? maxValues.direct : maxValues.throughWorker;
  let chars = 0;
  for (const { data = {} } of events) {
    for (const name of storedFields) {
      const ref = data[`${name}Ref`];
      if (typeof ref !== 'string') continue;
      if (!values.has(ref) && values.size < most && chars < maxChars) {
        values.set(ref, await readValue(read, task.ref, ref));
        chars += JSON.stringify(values.get(ref)).length;
      }
      if (values.has(ref)) Object.assign(data, { [name]: values.get(ref) ?? null });
    }
  }
}
