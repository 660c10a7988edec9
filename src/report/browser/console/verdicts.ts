// What a person can say to each kind of request.
import type { Json } from '../../../core/json.js';
import type { Approvers } from '../../../core/task.js';
import type { OpenRequest } from '../../console-api.js';
import { el } from '../dom.js';
import { command } from './api.js';
import { checkbox, field, jsonBox, readJson } from './forms.js';

export interface Choice {
  label: string;
  kind?: 'primary' | 'danger';
  /** Asked for first. Without them, the choice is made at once. */
  fields?: HTMLElement[];
  confirm?: string;
  /** Gives who must yet approve, where the request stays open. */
  send(): Promise<Approvers | null>;
  done: string;
}

type Target = { task: string; id: string };

export function choicesFor({ task, wait }: OpenRequest, subject: Json): Choice[] {
  const { id, kind } = wait;
  const target = { task, id };
  if (kind === 'question') return [answer(target)];
  if (kind === 'unknown_outcome') return resolutions(target);
  const approve: Choice = {
    label: 'Approve',
    kind: 'primary',
    send: () => command('approve', target),
    done: 'Approved.',
  };
  if (wait.kind !== 'approval') return [approve, reject(target)];
  if (!wait.approvers) return [approve, edit(target, subject), reject(target)];
  const done = 'Approved with your changes. If they need several approvers, a new request asks for the others.';
  return [approve, approveWithReason(target), { ...edit(target, subject), done }, reject(target)];
}

function approveWithReason(target: Target): Choice {
  const reason = el('input', { type: 'text' });
  return {
    label: 'Approve with a reason',
    fields: [field('Reason', reason, 'It goes into the audit, and the tool gets it.')],
    confirm: 'Approve',
    send: () => command('approve', { ...target, reason: reason.value || undefined }),
    done: 'Approved.',
  };
}

function edit(target: Target, shown: Json): Choice {
  const box = jsonBox(shown);
  const hint = "As JSON. These replace all of the call's arguments.";
  const send: Choice['send'] = () => {
    const args = readJson(box, 'The arguments');
    if (args === undefined) throw new Error('The arguments are empty. Write {} for a call that takes none.');
    return command('approve', { ...target, args });
  };
  return {
    label: 'Edit',
    fields: [field('Arguments', box, hint)],
    confirm: 'Approve with these',
    send,
    done: 'Approved with your changes.',
  };
}

function reject(target: Target): Choice {
  const reason = el('input', { type: 'text' });
  return {
    label: 'Reject',
    kind: 'danger',
    fields: [field('Reason', reason, 'Optional. The agent reads it, and may look for another way.')],
    send: () => command('reject', { ...target, reason: reason.value }),
    done: 'Rejected.',
  };
}

function answer(target: Target): Choice {
  const box = el('textarea', { rows: '2', required: '' });
  const [label, asJson] = checkbox('Read it as JSON');
  const send: Choice['send'] = () =>
    command('answer', { ...target, value: asJson.checked ? (readJson(box, 'The answer') ?? null) : box.value });
  return { label: 'Send the answer', fields: [field('Answer', box), label], send, done: 'Answered.' };
}

function resolutions(target: Target): Choice[] {
  const output = jsonBox();
  const consequence = (text: string): HTMLElement[] => [el('p', {}, text)];
  return [
    {
      label: 'It happened',
      fields: [
        field(
          'Its result',
          output,
          'Optional, as JSON. Later steps get it in place of what the tool would have returned.',
        ),
      ],
      confirm: 'Record that it happened',
      send: () => command('resolve', { ...target, outcome: 'happened', output: readJson(output, 'The result') }),
      done: 'Recorded as having happened.',
    },
    {
      label: 'It did not happen',
      fields: consequence('The call is sent again. If the first one did have its effect, it then happens twice.'),
      confirm: 'Send it again',
      send: () => command('resolve', { ...target, outcome: 'absent' }),
      done: 'Recorded as not having happened.',
    },
    {
      label: 'Skip it',
      fields: consequence('The task goes on without this call, and its outcome stays unknown.'),
      confirm: 'Skip the call',
      send: () => command('resolve', { ...target, outcome: 'skip' }),
      done: 'Skipped.',
    },
  ];
}
