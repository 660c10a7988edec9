import type { Task, WatchedPart } from '../../client/index.js';
import type { Records } from '../../client/records.js';
import { findStillNeeded } from '../../client/still-needed.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { holdsCalls } from '../../core/status.js';
import type { TaskStatus, Wait } from '../../core/task.js';
import { holdsUp, verdictKindFor, versionOf } from '../../core/work.js';
import { note, print } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { currentUser, needsOthers } from '../arguments/verdicts.js';
import { describeEnding, outputText, withOutput } from '../output/result.js';
import { StreamedAnswer } from '../output/streamed-answer.js';
import { describeStillOpen, describeWait, settleElsewhere } from '../output/waits.js';
import type { InputLines } from './input-lines.js';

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
export function noteRefusal(error: unknown): undefined {
  if (!(error instanceof YnuoError)) throw error;
  note(`error: ${error.message}`);
}
