/** A clock that jumps to whatever is due next, once all that runs has ended or waits for a later time. */
export class Timeline {
  /** The latest first. */
  private readonly due: { at: number; run(): void }[] = [];
  private running = 0;
  private wake = (): void => {};

  constructor(public now: number) {}

  /** Of two things at one time, the one that was added first goes first. */
  schedule(time: number, run: () => void): void {
    const at = Math.max(time, this.now);
    this.due.splice(this.due.findLastIndex((other) => other.at > at) + 1, 0, { at, run });
  }

  /** The clock stands still while the work runs. It must not reject. */
  start(work: () => Promise<void>): void {
    this.running += 1;
    void work().then(() => this.rest());
  }

  /** For work that was given to `start`. */
  sleepUntil(time: number): Promise<void> {
    return new Promise((resolve) => {
      this.schedule(time, () => {
        this.running += 1;
        resolve();
      });
      this.rest();
    });
  }

  /** Runs the next thing that is due. Returns false where nothing is. */
  async advance(): Promise<boolean> {
    const next = this.due.pop();
    if (!next) return false;
    this.now = next.at;
    next.run();
    while (this.running > 0)
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    return true;
  }

  private rest(): void {
    this.running -= 1;
    this.wake();
  }
}
