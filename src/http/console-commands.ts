import type { Task } from '../client/index.js';
import { findStillNeeded } from '../client/still-needed.js';
import * as is from '../core/fields.js';
import type { JsonObject } from '../core/json.js';
import type { Plan } from '../core/plan.js';
import type { Resolution } from '../core/task.js';
import type { Commands } from '../report/console-api.js';
import type { Calls, ConsoleAccess } from './console-access.js';

const name = is.required(is.filledText);
const request = { task: name, id: name };
/** Made by the page, so that a second click or a retry starts nothing new. */
const nonce = is.required(
  is.rule('16 to 64 letters and digits', (value) => is.text.test(value) && /^\w{16,64}$/.test(`${value}`)),
);

function onTask<Input extends { task: string }>(
  command: (task: Task, input: Input, by: string) => Promise<void>,
): (access: ConsoleAccess, input: Input) => Promise<null> {
  return async (access, input) => {
    await command((await access.open(input.task)).task, input, access.by);
    return null;
  };
}

export const commands: Calls<Commands> = {
  approve: {
    fields: { ...request, args: is.object, reason: is.text },
    async run(access, { task: taskId, id, args, reason }) {
      const { by, permissions, records } = access;
      const { task } = await access.open(taskId);
      await task.approve(id, { by, permissions, reason, args: args as JsonObject | undefined });
      return (await findStillNeeded(records, taskId, { id, by, args })) ?? null;
    },
  },
  reject: {
    fields: { ...request, reason: is.text },
    run: onTask((task, { id, reason }, by) => task.reject(id, { by, reason })),
  },
  answer: {
    fields: { ...request, value: is.required(is.anything) },
    run: onTask((task, { id, value }, by) => task.answer(id, value, { by })),
  },
  resolve: {
    fields: { ...request, outcome: is.required(is.oneOf('happened', 'absent', 'skip')), output: is.anything },
    run: onTask((task, { id, outcome, output }, by) =>
      task.resolve(id, { ...({ outcome, output } as Resolution), by }),
    ),
  },
  pause: { fields: { task: name }, run: onTask((task, _, by) => task.pause({ by })) },
  resume: { fields: { task: name }, run: onTask((task, _, by) => task.resume({ by })) },
  replan: {
    fields: { task: name, reason: is.required(is.text), plan: is.object },
    async run(access, { task, reason, plan }) {
      await (await access.openToReplan(task)).replan(reason, {
        plan: plan as Plan | undefined,
        check: true,
        by: access.by,
      });
      return null;
    },
  },
  abort: {
    fields: { task: name, rollback: is.required(is.flag), reason: is.text },
    run: onTask((task, { rollback, reason }, by) =>
      task.abort({ rollback, by, reason: `${by} aborted the task${reason ? `: ${reason}` : '.'}` }),
    ),
  },
  start: {
    fields: {
      id: nonce,
      agent: is.filledText,
      goal: is.text,
      template: is.filledText,
      inputs: is.object,
      plan: is.object,
      approvePlan: is.rule("true, since the agent's own approval can't be switched off", (value) => value === true),
    },
    async run(access, { id, agent, inputs, plan, ...asked }) {
      const given = { inputs: inputs as JsonObject | undefined, plan: plan as Plan | undefined };
      const owner = { ...access.owner(agent), context: access.context };
      return {
        task: (await access.client.start({ ...asked, ...given, ...owner, id: `task-${id}`, fromUser: true })).id,
      };
    },
  },
  send: {
    fields: { id: nonce, agent: is.filledText, session: name, text: name },
    async run(access, { id, agent, session, text }) {
      const owner = { ...access.owner(agent), context: access.context, session: access.session(session) };
      return { task: (await access.client.send({ ...owner, id, text, fromUser: true })).id };
    },
  },
};
