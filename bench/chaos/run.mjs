import { seeded } from '../support/random.mjs';
import { violationsOf } from './check.mjs';
import { inject, scheduleFaults } from './faults.mjs';
import { Service } from './service.mjs';
import { Tasks } from './tasks.mjs';
import { variants } from './variants.mjs';

/** Runs every task of the workload under one variant's faults: a number of them, or a list of `{ target, moment }`. */
export async function runVariant(cluster, name, options) {
  const { workload, modelUrl, seed = 1, faults = variants[name].faults, onFault } = options;
  const { signal, enforces, mustDouble } = variants[name];
  const startedAt = Date.now();
  const random = seeded(`${seed}:${name}`);
  const schedule = Array.isArray(faults) ? faults : scheduleFaults(signal, faults, random);
  const service = new Service(enforces);
  await service.listen();
  try {
    const order = random.shuffle(workload.tasks);
    const tasks = new Tasks({ cluster, service, agent: name, db: workload.db, tasks: order, modelUrl });
    const struck = [];
    for (const fault of schedule) {
      await tasks.waitForRoom();
      // The tasks are spread over the faults, or all would be over before the second one.
      const due = Math.ceil(((struck.length + 1) / schedule.length) * order.length);
      await (tasks.runs.length < due ? tasks.startUpTo(due) : tasks.startAnother());
      struck.push({ ...fault, ...(await inject(fault, { signal, cluster, service, tasks, random })) });
      onFault?.(struck.length, schedule.length);
    }
    await tasks.startUpTo(order.length);
    await Promise.all(tasks.runs.map(({ ended }) => ended));
    cluster.broken.throwIfAborted();

    const violations = tasks.runs.flatMap((run) => violationsOf(run, workload.db));
    const count = (kind) => violations.filter((violation) => violation.kind === kind).length;
    const conversations = tasks.runs.filter(({ task }) => task.isConversation);
    const messages = conversations.flatMap(({ sent }) => [...new Map(sent.map((each) => [each.id, each])).values()]);
    const verdicts = tasks.runs.flatMap(({ logged }) => logged);
    const figures = {
      tasks: tasks.runs.length,
      conversations: conversations.length,
      messages: messages.length,
      // Any other message started the task that took it.
      messagesInMidTask: messages.length - new Set(messages.map(({ taskId }) => taskId)).size,
      messagesRepeated: conversations.flatMap(({ sent }) => sent).length - messages.length,
      approvals: verdicts.filter(({ type }) => type === 'approved').length,
      rejections: verdicts.filter(({ type }) => type === 'rejected').length,
      writes: tasks.runs.flatMap(({ task }) => task.actions).filter(({ write }) => write).length,
      workerFaults: struck.filter(({ target }) => target === 'worker').length,
      serverFaults: struck.filter(({ target }) => target === 'server').length,
      hitWriteInFlight: struck.filter(({ hitWrite }) => hitWrite).length,
      duringMessageOrVerdict: struck.filter(({ hitCommand }) => hitCommand).length,
      ...service.counts,
      neededPerson: tasks.interventions.length,
      lost: count('lost'),
      doubled: count('doubled'),
      unapproved: count('unapproved'),
      violations: violations.length,
      seconds: Math.round((Date.now() - startedAt) / 1_000),
    };
    const passed = mustDouble ? figures.doubled > 0 : violations.length === 0;
    return { passed, figures, violations, interventions: tasks.interventions };
  } finally {
    service.close();
  }
}
