import { YnuoError } from '../core/errors.js';
import { quote } from '../core/suggest.js';
import type { Case } from './case.js';
import { LiveTape } from './live-tape.js';
import type { Exchange, Recording } from './recording.js';
import { ReplayTape } from './replay-tape.js';
import { type Report, type RunReport, reportOf } from './report.js';
import { type RunSetting, runCase } from './run-case.js';
import { Vectors } from './tape.js';

export interface Evaluation extends RunSetting {
  runs: number;
  parallel: number;
  /** Has every case, with enough runs. */
  replay?: Recording;
  /** A case is added to `recording` as its last run ends, so that an evaluation cut short keeps what it paid for. */
  record?: { recording: Recording; save(): void };
  onRun(name: string, run: RunReport): void;
}

/** Runs every case. Throws where the evaluation itself is unsound, as with a replay that has no reply. */
export async function evaluate(cases: Case[], evaluation: Evaluation): Promise<Report> {
  const { runs, parallel, replay, record, onRun } = evaluation;
  const vectors = new Vectors(replay?.vectors);
  const recorded = new Map(replay?.cases.map((each) => [each.name, each]));
  const failure = new AbortController();
  const signal = AbortSignal.any([evaluation.signal, failure.signal]);
  const heard = new Set<string>();
  const misses = new Map<string, string>();
  const states = cases.map((testCase) => ({
    testCase,
    left: runs,
    reports: [] as RunReport[],
    tapes: [] as Exchange[][],
  }));

  async function runOnce(state: (typeof states)[number], run: number): Promise<void> {
    const { name } = state.testCase;
    const own = recorded.get(name);
    const tape = own ? new ReplayTape(own, run, vectors) : new LiveTape(vectors);
    const { report, exchanges } = await runCase(state.testCase, tape, { ...evaluation, signal });
    signal.throwIfAborted();
    for (const model of tape.heard) heard.add(model);
    if (tape instanceof ReplayTape && tape.miss && !misses.has(name)) {
      misses.set(name, `${quote(name)}, run ${run + 1}: the recording has ${tape.miss}`);
    }
    if (!replay && heard.size === 0 && tape.outage()) {
      throw new YnuoError(
        'no_model',
        `No model has answered, so there is nothing to measure. ${report.problems.at(-1)}`,
      );
    }
    state.reports[run] = report;
    state.tapes[run] = exchanges;
    state.left -= 1;
    if (record && tape instanceof LiveTape && state.left === 0) {
      const { recording } = record;
      const made = { name, recordedAt: new Date().toISOString(), models: tape.models, runs: state.tapes };
      const at = recording.cases.findIndex((each) => each.name === name);
      recording.cases[at < 0 ? recording.cases.length : at] = made;
      Object.assign(recording.vectors, vectors.stored);
      record.save();
    }
    onRun(name, report);
  }

  const queue = states.flatMap((state) => Array.from({ length: runs }, (_, run) => ({ state, run }))).values();
  const work = async (): Promise<void> => {
    for (const { state, run } of queue) {
      if (!signal.aborted) await runOnce(state, run).catch((error) => failure.abort(error));
    }
  };
  await Promise.all(Array.from({ length: parallel }, work));
  signal.throwIfAborted();
  if (misses.size > 0) {
    const cause = 'A prompt, a tool or its result has changed since the recording. Record these cases again:';
    throw new YnuoError('replay_miss', [cause, ...misses.values()].join('\n'));
  }
  const recordedAt = cases.flatMap(({ name }) => recorded.get(name)?.recordedAt ?? []).sort()[0];
  const source = replay ? 'replayed' : heard.size > 0 ? 'live' : 'none';
  return reportOf(
    { source, names: [...heard].sort(), recordedAt },
    states.map(({ testCase, reports }) => ({ name: testCase.name, runs: reports })),
  );
}
