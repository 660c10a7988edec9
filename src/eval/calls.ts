import type { TaskEvent } from '../core/events.js';
import type { Json } from '../core/json.js';
import type { Wait } from '../core/task.js';

/** Stands for the tool where a model's reply was neither a call nor an answer. */
const noCall = '(unusable reply)';

/** One action of an agent: a tool call with all its retries. */
export interface Call {
  tool: string;
  args?: Json;
  /** Absent where the call was refused, or waited for an approval that never came. */
  requestId?: string;
  write?: boolean;
  /** Absent unless the call succeeded. */
  output?: Json;
  /** Positions in the task's log. */
  from: number;
  to: number;
}

/** The calls of a task and its sub-agents, without the undos, which nobody chose. */
export async function callsIn(
  events: TaskEvent[],
  waits: Wait[],
  read: (ref: string) => Promise<Json>,
): Promise<Call[]> {
  const calls = new Map<unknown, Call>();
  const load = async (value: Json | undefined, ref: unknown): Promise<Json | undefined> =>
    typeof ref === 'string' ? read(ref) : value;
  for (const { type, position, data = {} } of events) {
    const { requestId, effect, outcome, error } = data;
    const place = { tool: String(data.tool), from: position, to: position };
    const known = calls.get(requestId);
    if (type === 'tool_refused') calls.set(position, place);
    else if (type === 'decision' && data.action === 'unusable_reply') calls.set(position, { ...place, tool: noCall });
    else if (type === 'tool_call' && !known && effect !== 'undo') {
      const args = await load(data.input, data.inputRef);
      calls.set(requestId, { ...place, args, requestId: String(requestId), write: effect === 'write' });
    } else if (known && (type === 'tool_result' || type === 'tool_outcome')) {
      known.to = position;
      const succeeded = /^(ok|happened)/.test(String(outcome)) && error === undefined;
      if (succeeded) known.output = (await load(data.output, data.outputRef)) ?? null;
    }
  }
  for (const wait of waits) {
    if (wait.kind !== 'approval' || calls.has(wait.requestId)) continue;
    calls.set(wait.requestId, { tool: wait.tool, args: await load(wait.args, wait.argsRef), from: 0, to: 0 });
  }
  return [...calls.values()];
}
