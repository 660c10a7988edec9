import type { Task } from '../../client/index.js';
import { withOutput } from '../../client/task/result.js';
import { hasCode, messageOf } from '../../core/errors.js';
import { versionOf } from '../../core/machine/work.js';
import type { TaskResult, Wait } from '../../core/task.js';
import type { Agent } from '../../define/agents/agent.js';
import { note, printJson, setStatusLine } from '../../platform/terminal/output.js';
import { canPrompt, prompt } from '../../platform/terminal/prompt.js';
import { oneLine } from '../../platform/terminal/text.js';
import { waitForInterrupt } from '../../platform/terminal/wait-for-interrupt.js';
import { uiLinkTo } from '../../report/format.js';
import type { CliContext } from '../access/connect.js';
import { currentUser, readValue } from '../arguments/values.js';
import { commandLine } from '../output/command-line.js';
import { StreamedAnswer } from '../output/streamed-answer.js';
import { describeEnding, outputText, Progress, summarise } from '../output/task.js';
import { describeStillOpen, describeWait, needsOthers, settleElsewhere } from '../output/waits.js';
import type { Config } from '../project/config.js';
import { surviveStrayErrors } from './stray-errors.js';

interface RunOptions {
  context: CliContext;
  config?: Config;
  /** The queues to serve meanwhile. */
  queues: Map<string, Agent[]>;
  json?: boolean;
  unmask?: boolean;
  /** What follows `ynuo run` in the command that resumes an interrupted task. */
  resumeOptions: string[];
}

/** Follows tasks to their ends and prints their results. Returns the exit status. */
type FollowTasks = (tasks: Task[]) => Promise<number>;

/** Runs workers in this process until `work` ends or Ctrl-C. Returns the exit status. */
export async function runWithWorkers(
  options: RunOptions,
  work: (follow: FollowTasks) => Promise<number>,
): Promise<number> {
  const { context, config, queues, json, unmask, resumeOptions } = options;
  const watcher = new TaskWatcher(json, unmask);
  const open = new Set<string>();
  let statusSoFar: number | undefined;

  const follow: FollowTasks = async (tasks) => {
    const labelled = tasks.length > 1;
    const followOne = async (task: Task): Promise<boolean> => {
      open.add(task.id);
      note(`Task ${oneLine(task.id)}  ${uiLinkTo(context.server, task.id) ?? ''}`.trim());
      const { status } = await watcher.follow(task, { labelled });
      open.delete(task.id);
      return status === 'done';
    };
    statusSoFar = (await Promise.all(tasks.map(followOne))).includes(false) ? 1 : 0;
    return statusSoFar;
  };

  surviveStrayErrors((message) => note(`error: ${oneLine(message)}`));
  const { startQuietWorkers } = await import('../../workers/worker-group.js');
  const workers = await startQuietWorkers(queues, {
    dataConverter: config?.dataConverter,
    workerOptions: config?.workerOptions,
  });
  const interrupted = waitForInterrupt().then((status) => {
    watcher.stop();
    for (const id of open) {
      note(`\nTask ${oneLine(id)} is still open. To resume it: ${commandLine('run', '--id', id, ...resumeOptions)}`);
      note(`To end it instead: ${commandLine('abort', id)}`);
    }
    return statusSoFar ?? status;
  });
  try {
    return await Promise.race([work(follow), interrupted, workers.failure]);
  } finally {
    watcher.stop();
    await workers.stop();
  }
}

/** Shows tasks as they run. Progress is held back while a prompt or a streamed answer has the screen. */
class TaskWatcher {
  private readonly answer = new StreamedAnswer();
  private readonly held: string[] = [];
  /** The version of each request that was last shown. */
  private readonly announced = new Map<string, string>();
  private asking?: { task: Task; id: string; stop: AbortController };
  private mayPrompt = canPrompt();
  private stopped = false;
  private readonly waits = new Map<Task, Wait[]>();
  private announcing = Promise.resolve();

  constructor(
    private readonly json = false,
    private readonly unmask = false,
  ) {}

  /** Follows a task to its end and prints its result. `labelled` tells its lines from those of other tasks. */
  async follow(task: Task, { labelled = false } = {}): Promise<TaskResult> {
    const progress = new Progress(process.stderr.isTTY && !labelled);
    const say = (lines: string[]): void =>
      this.say(lines.map((line) => (labelled ? `${oneLine(task.id)}:${line}` : line)));
    // The pieces are masked.
    const text = !labelled && !this.json && !this.unmask && process.stdout.isTTY === true;
    for await (const part of task.watch({ text })) {
      if (!this.stopped && !this.isPrompting) this.answer.add(part);
      if (part.type !== 'status' || this.stopped) continue;
      say(progress.changes(part.status));
      this.waits.set(task, part.status.waitingFor);
      await this.announceWaits();
      if (!this.isBusy) setStatusLine(summarise(part.status));
    }
    this.waits.delete(task);
    const result = await withOutput(task, await task.result({ unmask: this.unmask }));
    if (this.asking?.task === task) this.asking.stop.abort();
    say(progress.changes({ state: result.status, steps: result.steps }));
    await this.show(result);
    return result;
  }

  stop(): void {
    this.stopped = true;
    this.asking?.stop.abort();
    this.answer.withdraw();
  }

  private say(lines: string[]): void {
    for (const line of lines) this.held.push(line);
    if (!this.isBusy && this.held.length > 0) note(this.held.splice(0).join('\n'));
  }

  private get isBusy(): boolean {
    return this.answer.isShowing || this.isPrompting;
  }

  private get isPrompting(): boolean {
    return this.asking !== undefined && !this.asking.stop.signal.aborted;
  }

  private async show(result: TaskResult): Promise<void> {
    const text = outputText(result);
    const ending = describeEnding(result, { allEffects: false });
    if (this.json) await printJson(result);
    else if (text === undefined) this.answer.withdraw();
    else await this.answer.finish(text);
    this.say([ending]);
  }

  /** Prints each open request once, and prompts for one at a time. */
  private announceWaits(): Promise<void> {
    this.announcing = this.announcing.then(async () => {
      for (const [task, waits] of this.waits)
        await this.announceWaitsOf(task, waits).catch((error) => this.say([messageOf(error)]));
    });
    return this.announcing;
  }

  private async announceWaitsOf(task: Task, waitingFor: Wait[]): Promise<void> {
    const { asking } = this;
    if (asking?.task === task && !waitingFor.some(({ id }) => id === asking.id)) asking.stop.abort();
    for (const wait of waitingFor) {
      const key = `${task.id}\n${wait.id}`;
      const [known, version] = [this.announced.get(key), versionOf(wait)];
      if (known === version || this.stopped) continue;
      if (known !== undefined) {
        this.announced.set(key, version);
        this.say([describeStillOpen(task.id, wait)]);
        continue;
      }
      const prompts = this.mayPrompt && !needsOthers(wait);
      // Whoever decides at the prompt sees the real values. A log of the output gets them only on request.
      const real = prompts || this.unmask ? (await task.status({ unmask: true })).waitingFor : [wait];
      const shown = real.find(({ id }) => id === wait.id);
      if (!shown) continue;
      const description = await describeWait(task, shown);
      if (this.asking) return;
      this.announced.set(key, version);
      this.answer.withdraw();
      this.say([description]);
      if (prompts) void this.settle(task, wait, key);
      else this.say([settleElsewhere(task.id, wait)]);
    }
  }

  private async settle(task: Task, wait: Wait, key: string): Promise<void> {
    const stop = new AbortController();
    this.asking = { task, id: wait.id, stop };
    try {
      if ((await promptForVerdict(task, wait, stop.signal)) || stop.signal.aborted) return;
      // Standard input has closed, so from now on print the commands that settle a request.
      this.mayPrompt = false;
      this.announced.delete(key);
    } catch (error) {
      note(messageOf(error));
      // The same person would only be refused again.
      if (hasCode(error, 'wrong_approver')) note(settleElsewhere(task.id, wait));
      else this.announced.delete(key);
    } finally {
      this.asking = undefined;
      this.say([]);
      void this.announceWaits();
    }
  }
}

/** Asks until the reply is one of the choices or its first letter. A bare Enter decides nothing. */
async function choose(question: string, choices: string[], signal: AbortSignal): Promise<string | undefined> {
  for (;;) {
    const reply = (await prompt(`${question} [${choices.join('/')}] `, signal))?.toLowerCase();
    const choice = choices.find((choice) => reply === choice || reply === choice[0]);
    if (choice || reply === undefined) return choice;
  }
}

/** Settles a request at the prompt. Returns false where the person gave no reply. */
async function promptForVerdict(task: Task, { id, kind }: Wait, signal: AbortSignal): Promise<boolean> {
  const by = currentUser();
  if (kind === 'question') {
    let answer: string | undefined;
    do answer = await prompt('> ', signal);
    while (answer === '');
    if (answer !== undefined) await task.answer(id, readValue(answer), { by });
    return answer !== undefined;
  }
  if (kind !== 'unknown_outcome') {
    const choice = await choose('Approve?', ['yes', 'no'], signal);
    if (choice === 'yes') await task.approve(id, { by });
    if (choice === 'no') await task.reject(id, { by, reason: (await prompt('Why not? ', signal)) || undefined });
    return choice !== undefined;
  }
  const outcome = await choose('What became of it?', ['happened', 'absent', 'skip'], signal);
  if (outcome === 'absent' || outcome === 'skip') await task.resolve(id, { outcome, by });
  if (outcome !== 'happened') return outcome !== undefined;
  const output = await prompt('Its result, as JSON or text (Enter for none): ', signal);
  if (output !== undefined) await task.resolve(id, { outcome, by, output: output ? readValue(output) : undefined });
  return output !== undefined;
}
