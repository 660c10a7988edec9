// `eval` runs cases, and `case` writes one.

import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { stringify } from 'yaml';
import { messageOf, YnuoError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { closeAgents, type LoadedAgent } from '../../define/agents/load-agent.js';
import { baselineFile, baselineOf, compare } from '../../eval/baseline.js';
import { caseFromTask, findEndedTask } from '../../eval/case-from-task.js';
import type { Evaluation } from '../../eval/evaluate.js';
import { formatReport } from '../../eval/format-report.js';
import { loadCases } from '../../eval/load-cases.js';
import { checkNames, liveRunCount, replayRunCount } from '../../eval/preflight.js';
import { recordingFile } from '../../eval/recording.js';
import { note, print, printJson, setStatusLine } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { waitForInterrupt } from '../../platform/terminal/wait-for-interrupt.js';
import { loadForRehearsal } from '../../rehearsal/agents.js';
import { setting } from '../../server/settings.js';
import { requireStore } from '../access/store.js';
import { checkCount } from '../arguments/values.js';
import { type Config, type ConfigOption, loadConfig } from '../project/config.js';

interface Options extends ConfigOption {
  runs?: number;
  parallel: number;
  case?: string[];
  realWrites?: string[];
  record?: string;
  replay?: string;
  baseline?: string;
  saveBaseline?: string;
  json?: boolean;
}

const barWidth = 20;

export async function evaluateFiles(files: string[], options: Options): Promise<number> {
  checkCount('--runs', options.runs, 100);
  checkCount('--parallel', options.parallel, 16);
  const config = await loadConfig(options);
  const agents = await loadForRehearsal(config.agents);
  try {
    return await evaluateWith(files, options, config, agents);
  } finally {
    await closeAgents(agents);
  }
}

async function evaluateWith(
  files: string[],
  options: Options,
  { dataConverter }: Config,
  agents: Map<string, LoadedAgent>,
): Promise<number> {
  const { parallel, realWrites = [] } = options;
  const all = await loadCases(files, agents);
  const toolNames = new Set([...agents.values()].flatMap(({ tools }) => [...tools.keys()]));
  checkNames('--real-writes', 'tool', realWrites, [...toolNames]);
  const caseNames = all.map(({ name }) => name);
  checkNames('--case', 'case', options.case ?? [], caseNames);
  const cases = all.filter(({ name }) => options.case?.includes(name) ?? true);

  const replay = options.replay === undefined ? undefined : recordingFile(options.replay).read();
  const runs = replay ? replayRunCount(cases, replay, options.runs) : await liveRunCount(cases, agents, options.runs);
  const record = options.record === undefined ? undefined : recorderFor(options.record);
  const before = options.baseline === undefined ? undefined : baselineFile(options.baseline).read();
  if (before && !before.cases.some((earlier) => cases.some(({ name }) => name === earlier.name))) {
    throw new YnuoError(
      'bad_file',
      `${options.baseline} has none of these cases. Save a new one with --save-baseline.`,
    );
  }
  const target = options.saveBaseline === undefined ? undefined : baselineFile(options.saveBaseline);
  target?.prepare();

  // Temporal's worker is slow to load, and a mistake above should be told at once.
  const { evaluate, inSandbox } = await import('../../eval/evaluate.js');
  const stop = new AbortController();
  void waitForInterrupt().then((status) => stop.abort(status));
  const setting = { agents, realWrites, runs, parallel, replay, record, signal: stop.signal };
  const onRun = progressBar(cases.length * runs);
  const report = await inSandbox(dataConverter, (sandbox) => evaluate(cases, { ...setting, sandbox, onRun })).catch(
    (error) => (stop.signal.aborted ? undefined : Promise.reject(error)),
  );
  if (!report) {
    const kept = record?.recording.cases.length ? ` ${options.record} has the replies of the cases that ended.` : '';
    note(`Stopped, so there is no report${target ? ' and no new baseline' : ''}.${kept}`);
    return stop.signal.reason;
  }

  const comparison = before && compare(before, baselineOf(report));
  await (options.json ? printJson({ ...report, baseline: comparison }) : print(formatReport(report, comparison)));
  if (comparison?.regressions.length) {
    if (target) note(`${target.path} was not saved, because of the regression.`);
    return 1;
  }
  target?.write(baselineOf(report));
  return before || target || report.overall.completion === 1 ? 0 : 1;
}

function recorderFor(path: string): Evaluation['record'] {
  const file = recordingFile(path);
  const recording = file.prepare() ?? { recording: 1, cases: [], vectors: {} };
  return { recording, save: () => file.write(recording) };
}

/** One line that is redrawn on a terminal, and a line for each run in a log. */
function progressBar(total: number): Evaluation['onRun'] {
  const show = process.stderr.isTTY && process.env.TERM !== 'dumb' ? setStatusLine : note;
  let done = 0;
  let failed = 0;
  const bar = (): string =>
    `[${'#'.repeat(Math.floor((barWidth * done) / total)).padEnd(barWidth, '-')}] ${done}/${total}, ${failed} failed`;
  show(bar());
  return (name, { passed }) => {
    done += 1;
    failed += Number(!passed);
    show(`${bar()}  ${passed ? 'pass' : 'FAIL'} ${oneLine(name)}`);
  };
}

export async function writeCase(taskId: string, options: ConfigOption & { out?: string }): Promise<void> {
  const { out } = options;
  if (out !== undefined && existsSync(out))
    throw new YnuoError('bad_file', `${out} exists already. Remove it, or give --out another name.`);
  const agents = await loadForRehearsal((await loadConfig(options)).agents);
  try {
    const store = await requireStore();
    const task = await findEndedTask(store, taskId, setting('TEMPORAL_NAMESPACE') ?? 'default');
    const { testCase, gaps } = await caseFromTask(store, task, agents);
    const text = format(testCase, out ?? '');
    if (out === undefined) await print(text);
    else save(out, text);
    for (const gap of gaps) note(oneLine(gap));
    if (out === undefined) return;
    await loadCases([out], agents).then(
      () => note(`Wrote ${out}. Run it with \`ynuo eval ${out}\`.`),
      (error) => note(`Wrote ${out}, which needs an edit. ${messageOf(error)}`),
    );
  } finally {
    await closeAgents(agents);
  }
}

function format(testCase: JsonObject, file: string): string {
  if (/\.(jsonl|ndjson)$/i.test(file)) return JSON.stringify(testCase);
  if (/\.jsonc?$/i.test(file)) return JSON.stringify([testCase], null, 2);
  // Quotes keep a text such as "no" or "0012" a text, whatever reads it.
  const style = { lineWidth: 0, defaultStringType: 'QUOTE_DOUBLE', defaultKeyType: 'PLAIN' } as const;
  return stringify([testCase], { ...style, aliasDuplicateObjects: false }).trimEnd();
}

function save(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${text}\n`, { flag: 'wx' });
  } catch (error) {
    throw new YnuoError('bad_file', `${file} cannot be written: ${messageOf(error)}. Give --out another place.`);
  }
}
