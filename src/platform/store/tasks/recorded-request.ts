// The request that a root task was started with, put together again from the store.
import type { TaskRequest } from '../../../core/task.js';
import type { Store } from '../store.js';
import type { TaskRecord } from './tasks.js';

/** The inputs are left out where no template or schema has changed them. */
export function notInRecord(request: TaskRequest, record: TaskRecord): TaskRequest {
  const { plan, template, inputs = {}, messages, limits, rerun } = request;
  const isChanged = JSON.stringify(inputs) !== JSON.stringify(record.inputs);
  return { plan, template, inputs: isChanged ? inputs : undefined, messages, limits, rerun };
}

/** It is not masked, and has no attachments, which the record lists. */
export async function recordedRequest(store: Store, record: TaskRecord): Promise<TaskRequest> {
  const { agent, goal, inputs, mode, principal, context, session, untrusted, fromUser, labels, asked } = record;
  const { priority, interactive, approvePlan } = record;
  const rest = asked ? ((await store.artifacts.load(asked)) as TaskRequest) : await ofEarlierRelease(store, record);
  const stated = { agent, goal: goal || undefined, inputs, mode, principal, context, session, untrusted, fromUser };
  return JSON.parse(JSON.stringify({ ...stated, labels, priority, interactive, approvePlan, ...rest }));
}

/** Of a caller's plan, these kept only the steps that it had in the end. */
async function ofEarlierRelease(store: Store, { key, taskId, limits }: TaskRecord): Promise<TaskRequest> {
  const rows = await store.db
    .selectFrom('events')
    .select('entry')
    .where('root', '=', key)
    .where('type', 'in', ['task', 'graph'])
    .orderBy('position')
    .limit(2)
    .execute();
  const { template, origin } = Object.assign({}, ...rows.map(({ entry }) => JSON.parse(entry).data).reverse());
  if (template !== undefined) return { template, limits };
  const snapshot = origin === 'caller' ? (await store.tasks.find(taskId, key))?.snapshot : undefined;
  if (!snapshot) return { limits };
  const { steps, goals, output } = snapshot;
  return { plan: { steps: steps.map(({ step }) => step), goals, output }, limits };
}
