import { randomBytes } from 'node:crypto';
import { recordsOf } from '../../client/connection.js';
import type { Task, YnuoClient } from '../../client/index.js';
import { openTaskOf } from '../../client/messages.js';
import { defaultTaskQueue } from '../../core/names.js';
import type { TaskRequest } from '../../core/task.js';
import { closeAgents, findAgent, loadAgents } from '../../define/agents/load-agent.js';
import { note } from '../../platform/terminal/output.js';
import { canPrompt } from '../../platform/terminal/prompt.js';
import { connect } from '../access/connect.js';
import { type RequestOptions, readRequest } from '../arguments/request.js';
import { InputLines } from '../chat/input-lines.js';
import { noteRefusal, Turn } from '../chat/turn.js';
import { commandLine } from '../output/command-line.js';
import { loadConfig } from '../project/config.js';
import { ownQueue, withMemberQueues } from '../project/queues.js';
import { runWithWorkers } from '../running/run-with-workers.js';

const earlierMessagesShown = 10;

export default async function chat(options: RequestOptions): Promise<number> {
  const config = await loadConfig(options);
  const agents = await loadAgents(config.agents, {
    taskQueue: options.taskQueue ?? defaultTaskQueue,
    allowUnavailable: true,
  });
  try {
    const agent = findAgent(agents, options.agent);
    const session = options.session ?? `chat-${randomBytes(4).toString('hex')}`;
    // Checked as any goal would be, so that a missing model is reported before the first line is typed.
    const request = await readRequest('A message', { ...options, session }, agent);
    const context = await connect(config, { start: true });
    const { embedded } = context.server;
    const taskQueue = options.taskQueue ?? (embedded ? defaultTaskQueue : ownQueue());
    const queues = embedded ? withMemberQueues(config.agents, taskQueue) : new Map([[taskQueue, config.agents]]);
    const input = new InputLines();
    return await runWithWorkers({ context, config, queues, resumeOptions: [] }, () => {
      note(`Chatting with ${agent.definition.name}. Ctrl-D leaves. To go on later: ${resumeCommand(session, options)}`);
      return converse(context.ynuo, { ...request, agent: agent.definition.name, session, taskQueue }, input);
    });
  } finally {
    await closeAgents(agents);
  }
}

function resumeCommand(session: string, options: RequestOptions): string {
  const { agent, mode, principal, permission, context, limit, taskQueue } = options;
  const given = { session, agent, mode, principal, permission, context, limit, 'task-queue': taskQueue };
  const words = Object.entries(given).flatMap(([name, values = []]) =>
    [values].flat().map((one) => [`--${name}`, one]),
  );
  return commandLine('chat', ...words.flat());
}

async function converse(
  ynuo: YnuoClient,
  request: TaskRequest & { agent: string; session: string; taskQueue: string },
  input: InputLines,
): Promise<number> {
  const { agent, session, principal, context, mode, limits, taskQueue } = request;
  const send = (text: string): Promise<Task> =>
    ynuo.send({ agent, session, principal, context, mode, limits, taskQueue, text });
  const earlier = await ynuo.messages({ agent, session, principal, context: context ?? {}, taskQueue });
  // The open task asks its question again.
  const settled = earlier.filter(({ role, requests }) => role === 'user' || requests?.[0]?.outcome !== 'open');
  for (const { role, text } of settled.slice(-earlierMessagesShown)) note(role === 'user' ? `> ${text}` : text);

  let status = 0;
  // Lines that were piped in ahead are a script: each waits for the answer to the one before it.
  const hasScript = (): boolean => !process.stdin.isTTY && input.hasLine;
  let isScripted: boolean | undefined;
  for (let task = await openTaskOf(ynuo, earlier); ; ) {
    if (task) {
      const turn = new Turn(recordsOf(ynuo), task, input, send);
      const ending = await turn.run({ isScripted: isScripted ?? hasScript() });
      if (ending !== 'done') status = 1;
      if (ending === 'open') {
        note('The input has ended, and the task is still waiting. Resume the session to reply.');
        return status;
      }
      task = turn.following;
      continue;
    }
    if (canPrompt()) process.stderr.write('\n> ');
    const line = await input.next();
    if (line === undefined) return status;
    isScripted = hasScript();
    task = await send(line).catch(noteRefusal);
    if (!task) status = 1;
  }
}
