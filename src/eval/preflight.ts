// Checks made before the first run starts.

import { YnuoError } from '../core/errors.js';
import { listNames, quote, suggest } from '../core/suggest.js';
import { findAgent, type LoadedAgent } from '../define/agents/load-agent.js';
import { precheckRequest } from '../define/agents/precheck-request.js';
import type { Case } from './case-schema.js';
import type { Recording } from './recording.js';

const defaultRuns = 3;

export function checkNames(option: string, kind: string, given: string[], known: string[]): void {
  const unknown = given.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new YnuoError('bad_usage', `${option} names the unknown ${kind} ${quote(unknown)}.${suggest(unknown, known)}`);
}

/** Returns how often each case runs. */
export async function liveRunCount(
  cases: Case[],
  agents: Map<string, LoadedAgent>,
  runs = defaultRuns,
): Promise<number> {
  const lacking: string[] = [];
  for (const { name, request } of cases) {
    const agent = findAgent(agents, request.agent);
    // Each run has an empty store, so no learned plan can replace the model. The rest was checked on loading.
    const blank = { ...agent, definition: { ...agent.definition, memory: false } };
    await precheckRequest(blank, request, name, true).catch(() => lacking.push(name));
  }
  if (lacking.length === 0) return runs;
  throw new YnuoError(
    'no_model',
    `There is no model. Set OPENAI_API_KEY, or OPENAI_BASE_URL and YNUO_MODEL, or use --replay. These cases need one: ${listNames(lacking)}.`,
  );
}

/** Returns how often each case runs: by default, as often as all were recorded. */
export function replayRunCount(cases: Case[], recording: Recording, asked?: number): number {
  const counts = new Map(recording.cases.map(({ name, runs }) => [name, runs.length]));
  const absent = cases.map(({ name }) => name).filter((name) => !counts.has(name));
  if (absent.length > 0) {
    throw new YnuoError(
      'replay_miss',
      `The recording lacks these cases: ${listNames(absent)}. Add them with --record.`,
    );
  }
  const recorded = Math.min(...cases.map(({ name }) => counts.get(name) ?? 0));
  if (asked === undefined || asked <= recorded) return asked ?? recorded;
  throw new YnuoError(
    'replay_miss',
    `--runs is ${asked}, and the recording has ${recorded}. Lower it, or record more.`,
  );
}
