import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { outwait } from './outwait.mjs';

/** Long enough for a write that doesn't wait for its approval to arrive first. */
const thinkingTime = 200;

/** The customer and the approver of one run. What they send is recorded in the run, for the check. */
export class Person {
  /** How many messages and verdicts are on their way. */
  sending = 0;
  #asked = new Set();

  constructor(run, { client, signal }) {
    Object.assign(this, { run, client, signal });
  }

  /** Answers a request that the agent's `onWaiting` has announced, which it may do more than once. */
  async decide({ id, rootTaskId: taskId, kind, requestId, tool, args }) {
    if (kind !== 'approval' || this.#asked.has(`${taskId} ${id}`)) return;
    this.#asked.add(`${taskId} ${id}`);
    await sleep(thinkingTime);
    const { task, shop } = this.run;
    const approved = task.actions.some((action) => action.write && isDeepStrictEqual(action.args, args));
    const verdict = { taskId, id, requestId, tool, args, approved, acknowledged: false };
    shop.verdicts.push(verdict);
    await this.#deliver(async () => {
      try {
        await this.client.task(taskId)[approved ? 'approve' : 'reject'](id);
        verdict.acknowledged = true;
      } catch (error) {
        // An earlier try got through, or a message has withdrawn the request.
        if (!['unknown_request', 'task_ended'].includes(error.code)) throw error;
      }
    });
  }

  /**
   * Sends three messages: one that starts a task, one while that task is at its first write, and one for a second
   * turn. Each is also sent again under its ID. `seeThrough` resolves when a task has ended.
   */
  async converse({ agent, context, limits }, seeThrough) {
    const { run, client } = this;
    const chat = { agent, session: run.id };
    const endings = new Map();
    // Resolves when the task that took the message has ended.
    const send = async (index) => {
      const message = { id: `m${index}`, text: `Please note ${run.task.actions[index].args.subject}.` };
      const task = await this.#deliver(() => client.send({ ...chat, ...message, context, limits, mode: 'react' }));
      run.sent.push({ ...message, taskId: task.id });
      if (!endings.has(task.id)) endings.set(task.id, seeThrough(task));
      await endings.get(task.id);
    };

    const reachedWrite = new Promise((resolve) => Object.assign(run.shop, { onWrite: resolve }));
    await Promise.race([reachedWrite, send(0)]);
    await Promise.all([1, 1, 0].map(send));
    await send(2);
    await send(2);
    run.messages = await outwait(() => client.messages(chat), this.signal);
  }

  /** The verdicts that a task's log holds. */
  async readLog(task) {
    const read = async () => {
      const verdicts = [];
      for await (const { type, data } of task.events({ signal: this.signal })) {
        // Ynuo itself rejects a request that a message has withdrawn.
        if (type === 'approved' || (type === 'rejected' && data.by !== 'Ynuo'))
          verdicts.push({ taskId: task.id, id: data.id, type });
      }
      return verdicts;
    };
    this.run.logged.push(...(await outwait(read, this.signal)));
  }

  async #deliver(call) {
    this.sending += 1;
    try {
      return await outwait(call, this.signal);
    } finally {
      this.sending -= 1;
    }
  }
}
