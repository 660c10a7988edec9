import { describe, expect, test } from 'vitest';
import { violationsOf } from '../bench/scenarios/check.mjs';
import { commands } from '../bench/scenarios/commands.mjs';
import { faults } from '../bench/scenarios/faults.mjs';
import { generate } from '../bench/scenarios/generate.mjs';
import { reduce } from '../bench/scenarios/reduce.mjs';
import { allSteps, callsOf, commandsOf, stepKinds } from '../bench/scenarios/steps.mjs';
import { tools } from '../bench/scenarios/tools.mjs';

const args = () => ({ key: 's0', amount: '25' });
const at = (time) => new Date(time).toISOString();
const taken = (name, time, fields = {}) => ({ name, sentAt: time, endedAt: time + 1, acknowledged: true, ...fields });
const claim = (requestId, effect, time) => ({
  type: 'tool_call',
  at: at(time),
  data: { requestId, effect, attempt: 1, input: args() },
});

/** A write that is approved, made, and undone after an abort. */
function soundRecord() {
  const call = { tool: 'sign', release: 'first', attempt: 1 };
  const wait = { id: 'approval-1', requestId: 'w', tool: 'sign', args: args() };
  return {
    id: 'task',
    scenario: { steps: [{ id: 's0', kind: 'tool', call: { key: 's0', tool: 'sign' } }], bursts: [] },
    calls: [
      { ...call, action: 'run', requestId: 'w', args: args(), at: 21, appliedAt: 22 },
      { ...call, action: 'undo', requestId: 'u', undoes: 'w', args: args(), at: 41, appliedAt: 42 },
    ],
    commands: [taken('approve', 10, { wait }), taken('abort', 30, { reason: 'Stop.' })],
    events: [claim('w', 'write', 20), claim('u', 'undo', 40)],
    result: {
      status: 'aborted',
      reason: { message: 'Stop.' },
      steps: [{ id: 's0', status: 'completed' }],
      effects: [{ requestId: 'w', stepId: 's0', status: 'undone' }],
    },
    histories: [{ failedTasks: [{ cause: 'UNHANDLED_COMMAND' }], largestPayload: 1_000 }],
    requests: [],
    absences: [],
    lulls: [],
    heard: [],
    chosenAfterUntrusted: [],
    askedTwice: [],
    revisedAt: [],
  };
}

function leaveInForce(record, status) {
  record.calls.pop();
  record.result.effects[0].status = status;
}

function finish(record) {
  leaveInForce(record, 'applied');
  record.commands.pop();
  record.result.status = 'done';
  record.events.push({ type: 'approved', data: { id: 'approval-1' } });
}

function leaveOpen(record) {
  record.result = undefined;
  record.stuck = { at: 100, status: { state: 'executing' } };
}

const doctorings = [
  [1, 'values-differ', (record) => (record.calls[1].args.amount = record.events[1].data.input.amount = '26')],
  [1, 'audit-differs', (record) => (record.events[0].data.input.amount = '26')],
  [1, 'applied-twice', (record) => record.calls.push({ ...record.calls[0] })],
  [2, 'sent-unapproved', (record) => record.commands.shift()],
  [2, 'sent-unapproved', (record) => (record.commands[0].wait.args.amount = '26')],
  [2, 'sent-unapproved', (record) => (record.commands[0].args = { key: 's0', amount: '7' })],
  [2, 'plan-unapproved', (record) => (record.scenario.approvePlan = true)],
  [3, 'not-undone', (record) => leaveInForce(record, 'applied')],
  [4, 'effects-differ', (record) => (record.result.effects = [])],
  [4, 'effects-differ', (record) => record.result.effects.push({ requestId: 'other', status: 'applied' })],
  [
    4,
    'unknown-unasked',
    (record) => {
      finish(record);
      record.result.effects[0].status = 'unknown';
    },
  ],
  [5, 'write-in-pause', (record) => record.commands.push(taken('pause', 15))],
  [5, 'message-unheard', (record) => record.commands.push(taken('message', 15, { words: 'Message 1.' }))],
  [5, 'abort-lost', (record) => (record.commands[1].keep = true)],
  [
    5,
    'resolution-lost',
    (record) => {
      leaveInForce(record, 'unknown');
      record.commands.push(taken('resolve', 25, { outcome: 'happened', wait: { requestId: 'w', args: args() } }));
    },
  ],
  [
    5,
    'verdict-lost',
    (record) => {
      finish(record);
      record.calls = record.result.effects = [];
      record.events.shift();
    },
  ],
  [6, 'never-ends', leaveOpen],
  [
    7,
    'stuck',
    (record) => {
      leaveOpen(record);
      record.commands.pop();
    },
  ],
  [
    7,
    'branch-stands-still',
    (record) => {
      const status = { state: 'executing', steps: [{ id: 's0', status: 'running' }], waitingFor: [] };
      record.lulls.push({ at: 15, status, logged: status, activities: 0 });
    },
  ],
  [8, 'workflow-task-failed', (record) => record.histories[0].failedTasks.push({ cause: 'NON_DETERMINISTIC_ERROR' })],
  [8, 'payload-too-large', (record) => (record.histories[0].largestPayload = 3_000_000)],
  [9, 'replay-fails', (record) => (record.histories[0].replayError = 'Nondeterminism')],
];

describe('the checker', () => {
  test.each([
    ['a write that was undone', () => {}],
    ['a task that is done', finish],
    ['a write that is listed as unknown', (record) => leaveInForce(record, 'unknown')],
    ['a write after a pause and a resume', (record) => record.commands.push(taken('pause', 12), taken('resume', 15))],
  ])('passes %s', (_name, change) => {
    const record = soundRecord();
    change(record);
    expect(violationsOf(record)).toEqual([]);
  });

  test.each(doctorings)('finds invariant %i broken by the rule %s alone', (invariant, rule, doctor) => {
    const record = soundRecord();
    doctor(record);
    expect(violationsOf(record)).toMatchObject([{ invariant, rule }]);
  });
});

describe('the generator', () => {
  const scenarios = Array.from({ length: 1_000 }, (_, index) => generate(`1:${index}`));

  test('gives the same scenario for the same seed', () => {
    expect(generate('1:7')).toEqual(scenarios[7]);
  });

  test('draws every entry of its tables', () => {
    const steps = scenarios.flatMap(allSteps);
    const calls = steps.flatMap(callsOf);
    const namesIn = (table) => new Set(Object.keys(table));
    expect(new Set(steps.map(({ kind }) => kind))).toEqual(namesIn(stepKinds));
    // Only a focus of the simulator draws a tool of no weight.
    const drawn = Object.keys(tools).filter((name) => tools[name].weight !== 0);
    expect(new Set(calls.map(({ tool }) => tool))).toEqual(new Set(drawn));
    expect(new Set(calls.flatMap(({ fault }) => fault ?? []))).toEqual(namesIn(faults));
    // Only the simulator adds a halt.
    expect(new Set(['halt', ...scenarios.flatMap(commandsOf).map(({ name }) => name)])).toEqual(namesIn(commands));
  });

  test('has a failing scenario reduced to what the failure needs', async () => {
    const fails = (scenario) =>
      commandsOf(scenario).some(({ name }) => name === 'abort') && scenario.steps.some(({ call }) => call?.fault);
    const whole = scenarios.find((scenario) => fails(scenario) && scenario.steps.length === 4);
    const reduced = await reduce(whole, async (candidates) => candidates.map(fails), 8);
    expect([fails(reduced), reduced.steps.length, commandsOf(reduced).length]).toEqual([true, 1, 1]);
  });
});
