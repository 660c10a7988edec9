import { z } from 'zod';
import { hasBegun } from '../../client/temporal/describe.js';
import { starterLabel } from '../../core/contracts/console.js';
import { hasCode } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import type { Labels } from '../../core/labels.js';
import type { Plan } from '../../core/plans/plan.js';
import * as is from '../../platform/options.js';
import type { Commands } from '../../report/console-api.js';
import { type Calls, type ConsoleAccess, name, nonce } from './access.js';
import { haltCommands } from './halts.js';
import { barredOnTask, refuseIf } from './rights.js';
import { verdicts } from './verdicts.js';

export const commands: Calls<Commands> = {
  ...verdicts,
  ...haltCommands,
  pause: {
    needs: 'steer',
    fields: { task: name },
    run: async (access, { task }) => unlessSo((await access.open(task)).task.pause({ by: access.by })),
  },
  resume: {
    needs: 'steer',
    fields: { task: name },
    async run(access, { task }) {
      const opened = await access.open(task);
      refuseIf(barredOnTask(access.user, await access.requireRoot(opened)).resume);
      return unlessSo(opened.task.resume({ by: access.by }));
    },
  },
  replan: {
    needs: 'steer',
    fields: { task: name, reason: is.text, plan: is.object.optional() },
    async run(access, { task, reason, plan }) {
      const opened = await access.open(task);
      refuseIf(barredOnTask(access.user, await access.requireRoot(opened)).replan);
      await opened.task.replan(reason, { plan: plan as Plan | undefined, check: true, by: access.by });
      return null;
    },
  },
  abort: {
    needs: 'steer',
    fields: { task: name, rollback: is.flag, reason: is.text.optional() },
    async run(access, { task, rollback, reason }) {
      const { by, user } = access;
      const opened = await access.open(task);
      if (rollback && opened.found.run && hasBegun(opened.found.run))
        refuseIf(barredOnTask(user, await access.requireRoot(opened)).undo);
      await opened.task.abort({ rollback, by, reason: `${by} aborted the task${reason ? `: ${reason}` : '.'}` });
      return null;
    },
  },
  start: {
    needs: 'start',
    fields: {
      id: nonce,
      agent: is.filledText.optional(),
      goal: is.text.optional(),
      template: is.filledText.optional(),
      inputs: is.object.optional(),
      plan: is.object.optional(),
      labels: is.object.optional(),
      approvePlan: z.literal(true).describe("true, since the agent's own approval can't be switched off").optional(),
      dryRun: is.flag.optional(),
    },
    async run(access, { id, agent, inputs, plan, labels, ...asked }) {
      const given = { inputs: inputs as JsonObject | undefined, plan: plan as Plan | undefined };
      const request = { ...asked, ...given, ...access.owner(agent), ...fromUser(access, labels) };
      return { task: (await access.client.start({ ...request, id: `task-${id}` })).id };
    },
  },
  send: {
    needs: 'start',
    fields: { id: nonce, agent: is.filledText.optional(), session: name, text: name },
    async run(access, { id, agent, session, text }) {
      const message = { ...access.owner(agent), ...fromUser(access), session: access.session(session) };
      return { task: (await access.client.send({ ...message, id, text })).id };
    },
  },
};

/** A task for another principal names the user, who could otherwise approve what they have asked for. */
function fromUser(
  { by, scope, user }: ConsoleAccess,
  { [starterLabel]: _, ...given }: Labels = {},
): { fromUser: true; context?: object; labels?: Labels } {
  const labels = (scope.principal ?? by) === by ? given : { ...given, [starterLabel]: by };
  return { fromUser: true, context: user.context, labels: Object.keys(labels).length > 0 ? labels : undefined };
}

/** The task is paused already, or goes on already, which is what the user wants. */
async function unlessSo(command: Promise<void>): Promise<null> {
  await command.catch((error) => hasCode(error, 'wrong_state') || Promise.reject(error));
  return null;
}
