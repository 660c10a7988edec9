import { randomBytes } from 'node:crypto';
import { createInterface } from 'node:readline';
import type { Task, WatchedPart, YnuoClient } from '../../client/index.js';
import { openTaskOf } from '../../client/messages.js';
import { type Records, recordsOf } from '../../client/reads/records.js';
import { findStillNeeded } from '../../client/task/commands.js';
import { withOutput } from '../../client/task/result.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { holdsCalls } from '../../core/machine/status.js';
import { holdsUp, verdictKindFor, versionOf } from '../../core/machine/work.js';
import { defaultTaskQueue } from '../../core/names.js';
import type { TaskRequest, TaskStatus, Wait } from '../../core/task.js';
import { closeAgents, findAgent, loadAgents } from '../../define/agents/load-agent.js';
import { note, print } from '../../platform/terminal/output.js';
import { canPrompt } from '../../platform/terminal/prompt.js';
import { oneLine } from '../../platform/terminal/text.js';
import { connectToServe } from '../access/connect-to-serve.js';
import { type RequestOptions, readRequest } from '../arguments/request.js';
import { currentUser } from '../arguments/values.js';
import { commandLine } from '../output/command-line.js';
import { StreamedAnswer } from '../output/streamed-answer.js';
import { describeEnding, outputText } from '../output/task.js';
import { describeStillOpen, describeWait, needsOthers, settleElsewhere } from '../output/waits.js';
import { loadConfig } from '../project/config.js';
import { chooseQueues } from '../project/queues.js';
import { runWithWorkers } from '../running/run-with-workers.js';

const earlierMessagesShown = 10;

export async function chat(options: RequestOptions): Promise<number> {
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
    const context = await connectToServe(config, options.taskQueue);
    const { taskQueue, queues } = chooseQueues(config.agents, context.server, options.taskQueue);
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

/** One task of a chat: shows its answer and its requests, and passes on the lines that come meanwhile. */
export class Turn {
  /** The task that a message started because it came just as this one ended. */
  following: Task | undefined;
  #answer = new StreamedAnswer();
  #asked: Wait | undefined;
  #hold: string | undefined;
  readonly #versionsShown = new Set<string>();
  readonly #replied = new Set<string>();

  constructor(
    private readonly records: Records,
    private readonly task: Task,
    private readonly input: InputLines,
    private readonly send: (text: string) => Promise<Task>,
  ) {}

  /** Gives `open` where the input ends while the task waits for a person. A script's lines wait for the answer. */
  async run({ isScripted }: { isScripted: boolean }): Promise<'done' | 'failed' | 'aborted' | 'open'> {
    const { input } = this;
    const left = new AbortController();
    const parts = this.task.watch({ text: process.stdout.isTTY === true, signal: left.signal });
    let next = parts.next();
    try {
      for (;;) {
        const line = this.#asked || !isScripted ? input.take() : undefined;
        if (line !== undefined) await this.#take(line).catch(noteRefusal);
        else if (this.#asked && input.ended) return 'open';
        else {
          const read = await Promise.race([next, input.changed()]);
          if (!read) continue;
          if (read.done) return await this.#conclude();
          await this.#show(read.value);
          next = parts.next();
          // It may fail while a line is being sent, and is awaited only after that.
          next.catch(() => {});
        }
      }
    } finally {
      left.abort();
    }
  }

  async #show(part: WatchedPart): Promise<void> {
    this.#answer.add(part);
    if (part.type === 'status') await this.#showStatus(part.status);
    else if (part.type === 'tool_call' && !this.#answer.isShowing && !this.#asked) note(`  · ${oneLine(part.message)}`);
  }

  async #showStatus({ waitingFor, warning }: TaskStatus): Promise<void> {
    const hold = holdsCalls(warning) ? warning?.message : undefined;
    if (hold && hold !== this.#hold) note(oneLine(hold));
    this.#hold = hold;
    const open = waitingFor.filter((wait) => holdsUp(wait) && !this.#replied.has(wait.id));
    // A request that only others can approve must not hide one that this person can settle.
    const own = open.filter((wait) => !needsOthers(wait));
    const choices = own.length > 0 ? own : open;
    await this.#ask(choices.find(({ id }) => id === this.#asked?.id) ?? choices[0]);
  }

  async #ask(wait: Wait | undefined): Promise<void> {
    const isSame = wait?.id === this.#asked?.id;
    this.#asked = wait;
    if (!wait) return;
    const isNews = !this.#versionsShown.has(versionOf(wait));
    this.#versionsShown.add(versionOf(wait));
    if (isSame) return isNews ? note(describeStillOpen(this.task.id, wait)) : undefined;
    this.#answer.withdraw();
    if (wait.kind === 'question') return print(wait.question);
    note(await describeWait(this.task, wait));
    if (wait.kind === 'unknown_outcome' || needsOthers(wait)) note(settleElsewhere(this.task.id, wait));
    else note('Approve? Type yes or no. Any other line is a message to the agent.');
  }

  /** A request that needs more approvals, or that refuses this one, stays the one that is asked. */
  async #decide(wait: Wait, verdict: 'approve' | 'reject'): Promise<void> {
    const [{ id }, by] = [wait, currentUser()];
    try {
      await this.task[verdict](id, { by });
    } catch (error) {
      if (!hasCode(error, 'wrong_approver')) this.#asked = undefined;
      throw error;
    }
    const approvers = verdict === 'approve' && (await findStillNeeded(this.records, this.task.id, { id, by }));
    if (approvers && wait.kind === 'approval') return this.#ask({ ...wait, approvers });
    this.#asked = undefined;
    this.#replied.add(id);
  }

  async #take(line: string): Promise<void> {
    const asked = this.#asked;
    // The typed line has moved the cursor, so the draft can no longer be erased.
    if (this.#answer.isShowing) note('(The draft above is withdrawn.)');
    this.#answer = new StreamedAnswer();
    if (asked && verdictKindFor(asked) === 'approval' && /^(y|yes|n|no)$/i.test(line))
      return this.#decide(asked, /^y/i.test(line) ? 'approve' : 'reject');
    const taker = await this.send(line);
    this.#asked = undefined;
    if (asked?.kind === 'question') this.#replied.add(asked.id);
    else note('  · Passed on to the agent');
    if (taker.id !== this.task.id) this.following = taker;
  }

  async #conclude(): Promise<'done' | 'failed' | 'aborted'> {
    const result = await withOutput(this.task, await this.task.result());
    const text = result.status === 'done' ? outputText(result) : undefined;
    if (text === undefined) this.#answer.withdraw();
    else await this.#answer.finish(text);
    if (result.status !== 'done' || result.verification?.status === 'unverified')
      note(describeEnding(result, { allEffects: false }));
    return result.status;
  }
}

/** A line that is refused, such as one that is too long, doesn't end the chat. */
function noteRefusal(error: unknown): undefined {
  if (!(error instanceof YnuoError)) throw error;
  note(`error: ${error.message}`);
}

/** The lines of standard input that are not blank, kept until they are taken. */
class InputLines {
  ended = false;
  readonly #lines: string[] = [];
  #wake = (): void => {};

  constructor() {
    // The terminal edits the line itself, so Ctrl-C stays a signal and the answer can't garble an editor.
    createInterface({ input: process.stdin, terminal: false })
      .on('line', (line) => {
        if (line.trim() !== '') this.#lines.push(line.trim());
        this.#wake();
      })
      .on('close', () => {
        this.ended = true;
        this.#wake();
      });
  }

  get hasLine(): boolean {
    return this.#lines.length > 0;
  }

  take(): string | undefined {
    return this.#lines.shift();
  }

  /** Resolves at the next line or the end. Only the latest caller is woken. */
  changed(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  /** Waits for a line, and gives nothing once the input has ended. */
  async next(): Promise<string | undefined> {
    while (!this.hasLine && !this.ended) await this.changed();
    return this.take();
  }
}
