import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Task } from '../../client/index.js';
import { messageOf } from '../../core/errors.js';
import type { TaskResult, TaskStatus, Wait } from '../../core/task.js';
import { note, printJson, setStatusLine } from '../../platform/terminal/output.js';
import { canPrompt } from '../../platform/terminal/prompt.js';
import { oneLine } from '../../platform/terminal/text.js';
import { Progress, summarise } from '../output/progress.js';
import { describeEnding, outputText, withOutput } from '../output/result.js';
import { StreamedAnswer } from '../output/streamed-answer.js';
import { unmaskedResult, unmaskedWaits } from '../output/unmask.js';
import { describeWait, settlingCommands } from '../output/waits.js';
import { promptForVerdict } from './prompt-for-verdict.js';

/** Temporal Cloud bills each query, so they thin out while nothing changes. The task's end is heard of at once. */
const shortestInterval = 250;
const longestInterval = 5_000;

/** Shows tasks as they run. Progress is held back while a prompt or a streamed answer has the screen. */
export class TaskWatcher {
  private readonly answer = new StreamedAnswer();
  private readonly held: string[] = [];
  private readonly announced = new Set<string>();
  private asking?: { task: Task; id: string; stop: AbortController };
  private mayPrompt = canPrompt();
  private stopped = false;
  /** Ends the wait before the next query. */
  private wakeUp?: AbortController;

  constructor(
    private readonly json = false,
    private readonly unmask = false,
  ) {}

  /** Follows a task to its end and prints its result. `labelled` tells its lines from those of other tasks. */
  async follow(task: Task, { labelled = false } = {}): Promise<TaskResult> {
    const progress = new Progress(process.stderr.isTTY && !labelled);
    const say = (lines: string[]): void =>
      this.say(lines.map((line) => (labelled ? `${oneLine(task.id)}:${line}` : line)));
    let ended = false;
    const poll = async (): Promise<void> => {
      let [shown, changedAt] = ['', Date.now()];
      while (!ended && !this.stopped) {
        const began = Date.now();
        // A query fails while the server or a worker restarts. The result reports whatever is worse than that.
        const status = await task.status().catch(() => undefined);
        if (ended || this.stopped) return;
        if (status) {
          say(progress.changes(status));
          await this.announceWaits(task, status).catch((error) => this.say([messageOf(error)]));
          if (!ended && !this.isBusy) setStatusLine(summarise(status));
        }
        const latest = JSON.stringify(status);
        if (latest !== shown) [shown, changedAt] = [latest, Date.now()];
        // A long plan's status is costly for the worker, so the slower the query, the less often it is sent.
        const interval = Math.max(shortestInterval, (Date.now() - changedAt) / 2, 3 * (Date.now() - began));
        this.wakeUp ??= new AbortController();
        setMaxListeners(0, this.wakeUp.signal);
        await sleep(Math.min(interval, longestInterval), undefined, { signal: this.wakeUp.signal }).catch(() => {});
      }
    };
    void poll();
    const complete = this.unmask ? unmaskedResult : withOutput;
    // The status already warns of a missing worker.
    const result = await complete(task, await task.result({ onWarning: () => {} })).finally(() => {
      ended = true;
      this.lookNow();
    });
    if (this.asking?.task === task) this.asking.stop.abort();
    say(progress.changes({ state: result.status, steps: result.steps }));
    await this.show(result);
    return result;
  }

  /** Takes the next piece of the final answer. `restart` voids the pieces before it. */
  appendAnswer(text: string, restart = false): void {
    if (restart) this.answer.withdraw();
    if (!this.asking && !this.stopped) this.answer.append(text);
  }

  stop(): void {
    this.stopped = true;
    this.lookNow();
    this.asking?.stop.abort();
    this.answer.withdraw();
  }

  private say(lines: string[]): void {
    for (const line of lines) this.held.push(line);
    if (!this.isBusy && this.held.length > 0) note(this.held.splice(0).join('\n'));
  }

  private get isBusy(): boolean {
    return this.answer.isShowing || (this.asking !== undefined && !this.asking.stop.signal.aborted);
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
  private async announceWaits(task: Task, { waitingFor }: TaskStatus): Promise<void> {
    const { asking } = this;
    if (asking?.task === task && !waitingFor.some(({ id }) => id === asking.id)) asking.stop.abort();
    for (const wait of waitingFor) {
      const key = `${task.id}\n${wait.id}`;
      if (this.announced.has(key)) continue;
      // Whoever decides at the prompt sees the real values. A log of the output gets them only on request.
      const [shown = wait] = this.mayPrompt || this.unmask ? await unmaskedWaits(task, [wait]) : [];
      const description = await describeWait(task, shown);
      if (this.asking) return;
      this.announced.add(key);
      this.answer.withdraw();
      this.say([description]);
      if (this.mayPrompt) void this.settle(task, wait, key);
      else this.say([`Settle it from another terminal:\n${settlingCommands(task.id, wait)}`]);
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
      this.announced.delete(key);
    } finally {
      this.asking = undefined;
      this.say([]);
      this.lookNow();
    }
  }

  private lookNow(): void {
    this.wakeUp?.abort();
    this.wakeUp = undefined;
  }
}
