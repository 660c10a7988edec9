export interface Scale {
  /** From a time to a percentage of the chart's width. */
  place(time: number): number;
  /** The idle stretches that are drawn shorter than they were. */
  breaks: [from: number, to: number][];
  ticks: number[];
}

const minBreak = 10_000;

/** A day's wait would leave no room for seconds of work, so long idle stretches are shortened. */
export function scaleOf(start: number, end: number, work: [from: number, to: number][]): Scale {
  const idle: [number, number][] = [];
  let reached = start;
  for (const [from, to] of [...work.toSorted(([a], [b]) => a - b), [end, end] as const]) {
    if (from - reached > minBreak) idle.push([reached, from]);
    reached = Math.max(reached, to);
  }
  const busy = Math.max(
    1_000,
    idle.reduce((rest, [from, to]) => rest - (to - from), end - start),
  );
  const breaks = idle.filter(([from, to]) => to - from > busy);
  const drawnAs = busy / Math.max(5, breaks.length);
  const stretch = (time: number): number =>
    breaks.reduce((drawn, [from, to]) => {
      const passed = Math.max(0, Math.min(time, to) - from);
      return drawn - passed + (passed / (to - from)) * drawnAs;
    }, time - start);
  const whole = Math.max(1, stretch(end));
  const place = (time: number): number => (100 * stretch(time)) / whole;

  const candidates = breaks.length > 0 ? [start, ...breaks.flat(), end] : roundTimes(start, end);
  let last = Number.NEGATIVE_INFINITY;
  const ticks = candidates.filter((time) => {
    const hasRoom = place(time) - last >= 10 && place(time) <= 94;
    if (hasRoom) last = place(time);
    return hasRoom;
  });
  return { place, breaks, ticks };
}

function roundTimes(start: number, end: number): number[] {
  const seconds = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1_800, 3_600, 10_800, 21_600];
  const least = (end - start) / 8;
  const interval = seconds.map((each) => each * 1_000).find((each) => each >= least) ?? least;
  return Array.from({ length: 9 }, (_, index) => start + index * interval);
}
