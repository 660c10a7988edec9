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

// Tasks are replayed side by side, each on its own clock. Where they share keys and caps, they go in the recorded order.

/** A time, and within one millisecond a position in the log. */
export interface Moment {
  at: number;
  position: number;
}

interface Runner {
  readonly now: number;
}

const isBefore = (a: Moment, b: Moment): boolean => a.at < b.at || (a.at === b.at && a.position < b.position);

export class Turnstile {
  private readonly running = new Set<Runner>();
  /** The earliest first. */
  private readonly waiting: { runner: Runner; moment: Moment; resolve(): void }[] = [];

  /** `tasks` are in the order of their starts. Each `start` must `enter` at once, and `leave` at its end. */
  constructor(
    private readonly tasks: { startedAt: number; start(): void }[],
    private readonly parallel: number,
  ) {
    tasks.reverse();
  }

  enter(runner: Runner): void {
    this.running.add(runner);
  }

  leave(runner: Runner): void {
    this.running.delete(runner);
    this.admit();
  }

  /** Returns once no other task can come to an earlier moment. */
  pass(runner: Runner, moment: Moment): Promise<void> {
    return new Promise((resolve) => {
      const place = this.waiting.findLastIndex((other) => !isBefore(moment, other.moment)) + 1;
      this.waiting.splice(place, 0, { runner, moment, resolve });
      this.leave(runner);
    });
  }

  /** Call it at first, and whenever a clock has moved. */
  admit(): void {
    const [first] = this.waiting;
    const isFirst = (at: number): boolean => first !== undefined && first.moment.at < at;
    if (first && isFirst(this.tasks.at(-1)?.startedAt ?? Number.POSITIVE_INFINITY)) {
      if ([...this.running].every(({ now }) => isFirst(now))) {
        this.waiting.shift();
        this.enter(first.runner);
        first.resolve();
      }
      // A task that starts now would only queue up behind it.
      return;
    }
    while (this.running.size < this.parallel && this.tasks.length > 0) this.tasks.pop()?.start();
  }
}
