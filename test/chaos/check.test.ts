import { expect, test } from 'vitest';
import { violationsOf } from '../../bench/chaos/check.mjs';
import { scheduleFaults } from '../../bench/chaos/faults.mjs';
import { generatedWorkload, withPeople } from '../../bench/chaos/workloads.mjs';
import { seeded } from '../../bench/support/random.mjs';
import { kindsFound } from './support.js';

test('the check tells a lost write, a double that changes nothing, a failure and a false report', () => {
  const { db, tasks } = generatedWorkload(1);
  const [task] = tasks;
  const [cancel, move] = task.actions.filter(({ write }) => write);
  expect(kindsFound(db, task)).toEqual([]);
  expect(kindsFound(db, task, [cancel])).toEqual(['lost', 'changes']);
  expect(kindsFound(db, task, [cancel, move, move])).toEqual(['doubled']);
  expect(kindsFound(db, task, [cancel, move], { status: 'failed' })).toEqual(['failed']);
  expect(kindsFound(db, task, [cancel, move], { effects: [] })).toEqual(['misreported']);
});

test('the check tells a lost or doubled message or approval, and a write that had none', () => {
  const { db, tasks } = withPeople(generatedWorkload(8));
  const conversation = tasks.find(({ isConversation, needsApproval }) => isConversation && needsApproval);
  const task = { ...conversation, actions: conversation.actions.slice(0, 1) };
  const write = { ...task.actions[0], requestId: 'r' };
  const message = { id: 'm0', role: 'user', text: 'Please note subject-1.', taskId: 't' };
  const answer = { role: 'assistant', taskId: 't' };
  const verdict = { ...write, taskId: 't', id: 'approval-1', approved: true, acknowledged: true };
  const entry = { taskId: 't', id: 'approval-1', type: 'approved' };
  const results = [{ taskId: 't', status: 'done', steps: [], effects: [{ requestId: 'r', status: 'applied' }] }];
  const found = (run, shop) =>
    violationsOf(
      {
        task,
        results,
        sent: [message, message],
        messages: [message, answer],
        logged: [entry],
        ...run,
        shop: { db, executed: [write], verdicts: [verdict], unapproved: [], ...shop },
      },
      db,
    ).map(({ kind }) => kind);

  expect(found()).toEqual([]);
  expect(found({ messages: [answer] })).toEqual(['lost']);
  expect(found({ messages: [message, message, answer, answer] })).toEqual(['doubled', 'doubled']);
  expect(found({ sent: [message, { ...message, taskId: 'another' }] })).toEqual(['doubled']);
  expect(found({ logged: [] })).toEqual(['lost']);
  expect(found({ logged: [entry, entry] })).toEqual(['doubled']);
  expect(found({ logged: [{ ...entry, type: 'rejected' }] })).toEqual(['misreported']);
  expect(found({}, { unapproved: [write] })).toEqual(['unapproved']);
});

test('the seed decides the order of faults', () => {
  const schedule = (seed) => scheduleFaults('SIGKILL', 40, seeded(seed));
  expect(schedule(1)).toEqual(schedule(1));
  expect(schedule(1)).not.toEqual(schedule(2));
});
