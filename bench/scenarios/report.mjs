// What the two commands, on a real server and in the simulator, read and print.
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { InvalidArgumentError } from 'commander';

export const atLeast = (least) => (text) => {
  if (!/^\d{1,9}$/.test(text) || Number(text) < least)
    throw new InvalidArgumentError(`Give a whole number of at least ${least}.`);
  return Number(text);
};

export function scenarioIn(file) {
  try {
    const { scenario } = JSON.parse(readFileSync(file, 'utf8'));
    if (!Array.isArray(scenario?.steps) || !Array.isArray(scenario.bursts)) throw new Error('It has no "scenario".');
    return scenario;
  } catch (error) {
    throw new InvalidArgumentError(`Give a file that a failed run wrote. ${error.message}`);
  }
}

let folder;
export function save(name, content) {
  folder ??= mkdtempSync(join(tmpdir(), 'ynuo-failed-scenarios-'));
  const file = join(folder, `${name.replaceAll(/[^\w-]/g, '-').slice(-100)}.json`);
  writeFileSync(file, JSON.stringify(content, null, 1));
  return file;
}

export const describeViolation = ({ invariant, rule, message }) =>
  `${invariant ? `invariant ${invariant}` : 'not checked'} (${rule}): ${message}`;

export const firstOfEachRule = (violations) =>
  violations.filter(({ rule }, at) => violations.findIndex((other) => other.rule === rule) === at);

/** For each rule that was broken, the failure with the shortest scenario. */
export function shortestByRule(failures) {
  const size = ({ scenario }) => JSON.stringify(scenario).length;
  const shortest = new Map();
  for (const failure of failures.toSorted((a, b) => size(a) - size(b)))
    for (const { rule } of failure.violations) if (!shortest.has(rule)) shortest.set(rule, failure);
  return [...shortest];
}

/** What took place in a scenario, as counts by label and name, so that a clean run can't be an empty one. */
export function tallyOf({ record, violations }) {
  const { scenario, result, calls, commands, slips, revisedAt, disturbance, histories } = record;
  const lists = {
    Endings: [result ? (result.reason?.code ?? result.status) : 'open'],
    Effects: result?.effects.map(({ status }) => status) ?? [],
    Calls: calls.map(({ action, tool }) => (action === 'run' && tool.startsWith('local') ? 'local run' : action)),
    Faults: calls.flatMap(({ fault }) => fault ?? []),
    Model: [
      ...slips.map(({ name }) => name),
      ...revisedAt.map(() => 'revision'),
      ...(scenario.planned ? ['plan'] : []),
    ],
    'Commands taken': commands.flatMap(({ name, acknowledged }) => (acknowledged ? name : [])),
    'Open tasks hit': disturbance?.open ? [disturbance.name] : [],
    'Workflow runs': histories.map(({ continued }) => (continued ? 'continued' : 'last')),
    'Scenarios by broken rule': [...new Set(violations.map(({ rule }) => rule))],
  };
  const count = (names) => {
    const counts = {};
    for (const name of names) counts[name] = (counts[name] ?? 0) + 1;
    return counts;
  };
  return Object.fromEntries(Object.entries(lists).map(([label, names]) => [label, count(names)]));
}

export function addTally(sum, tally) {
  for (const [label, counts] of Object.entries(tally)) {
    sum[label] ??= {};
    for (const [name, times] of Object.entries(counts)) sum[label][name] = (sum[label][name] ?? 0) + times;
  }
  return sum;
}

export function printTally(tally) {
  for (const [label, counts] of Object.entries(tally)) {
    const names = Object.keys(counts).sort();
    console.log(`${label}: ${names.map((name) => `${name} ${counts[name]}`).join(', ') || 'none'}`);
  }
}
