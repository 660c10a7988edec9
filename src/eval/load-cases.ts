import { YnuoError } from '../core/errors.js';
import { describeValue } from '../core/fields.js';
import { isObject } from '../core/json.js';
import { quote } from '../core/suggest.js';
import { findAgent, type LoadedAgent } from '../define/agents/load-agent.js';
import { precheckRequest } from '../define/agents/precheck-request.js';
import { checkRequest } from '../define/plans/check-request.js';
import { sizeProblem } from '../define/plans/check-size.js';
import type { Case } from './case.js';
import { requestKeys } from './case-fields.js';
import { type Path, type RawCase, readCaseFile } from './case-file.js';
import { CaseReader, toolsWithin } from './read-case.js';
import { applyStandIns } from './stand-ins.js';

const maxCases = 5_000;
const maxProblemsShown = 200;

/** The cases of all files, checked against the agents. Throws one error that names every problem. */
export async function loadCases(files: string[], agents: Map<string, LoadedAgent>): Promise<Case[]> {
  const cases = new Map<string, { loaded: Case; entry: RawCase }>();
  const problems: string[] = [];
  let count = 0;
  for (const file of files) {
    const read = await readCaseFile(file);
    problems.push(...read.problems.slice(0, maxProblemsShown));
    count += read.entries.length;
    if (count > maxCases) throw new YnuoError('bad_cases', `One evaluation takes ${maxCases} cases. Split it.`);
    for (const entry of read.entries) {
      const name = isObject(entry.value) ? entry.value.name : undefined;
      const subject = typeof name === 'string' ? `The case ${quote(name)}` : 'A case';
      const note = (path: Path, problem: string): void => {
        if (problems.length <= maxProblemsShown) problems.push(`${entry.placeOf(path)}: ${subject} ${problem}`);
      };
      const loaded = await loadCase(entry.value, agents, note);
      const first = cases.get(loaded?.name ?? '');
      if (first) note(['name'], `has the name of another, at ${first.entry.placeOf([])}. Rename one.`);
      else if (loaded?.name) cases.set(loaded.name, { loaded, entry });
    }
  }
  if (problems.length === 0) return [...cases.values()].map(({ loaded }) => loaded);
  const more = problems.length > maxProblemsShown ? '\nThere are more.' : '';
  throw new YnuoError('bad_cases', `The cases cannot run.\n${problems.slice(0, maxProblemsShown).join('\n')}${more}`);
}

async function loadCase(
  written: unknown,
  agents: Map<string, LoadedAgent>,
  note: (path: Path, problem: string) => void,
): Promise<Case | undefined> {
  if (!isObject(written)) {
    note([], `must be an object with a "name" and a "goal", not ${describeValue(written)}.`);
    return undefined;
  }
  // Files and results don't travel with the request, so only the file's own limit holds for their size.
  const { attachments, calls, arrivals, ...small } = written;
  const large = [attachments, calls, arrivals].map((part) => sizeProblem(part, ''));
  const size = [sizeProblem(small), ...large].find(Boolean);
  if (size) {
    note([], size);
    return undefined;
  }
  const given = applyStandIns(written);
  // The checks of a request throw, and say in their text which key they mean.
  const attempt = async <T>(key: string | undefined, check: () => T | Promise<T>): Promise<T | undefined> => {
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof YnuoError)) throw error;
      if (error.code !== 'invalid_request') note(key ? [key] : [], `cannot start. ${error.message}`);
      else {
        for (const line of error.message.split('\n')) {
          const named = / (?:as|key|lacks) "([\w.]+)"/.exec(line)?.[1];
          note(named?.split('.') ?? [], line.replace(/^The request /, ''));
        }
      }
      return undefined;
    }
  };

  const name = typeof given.agent === 'string' ? given.agent : undefined;
  const agent = await attempt(name && 'agent', () => findAgent(agents, name));
  const fields = Object.fromEntries(requestKeys.map((key) => [key, given[key]]));
  const request = await attempt(undefined, () => checkRequest(fields));
  if (agent && request) {
    const key = ['plan', 'template', 'inputs'].find((candidate) => candidate in request);
    // Whether there is a model is known only later, since a replay needs none.
    await attempt(key, () => precheckRequest(agent, request, 'Its plan', false));
  }
  const reader = new CaseReader(agent && toolsWithin(agents, agent));
  const rest = await reader.read(given);
  for (const { path, problem } of reader.problems) note(path, problem);
  return { ...rest, request: { ...request, agent: agent?.definition.name } };
}
