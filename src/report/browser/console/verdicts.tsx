// What a person can say to each kind of request.
import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { JsonObject } from '../../../core/json.js';
import type { Receipt, RequestAction, RequestDetails } from '../../console-api.js';
import { command } from './api.js';
import { useEditor } from './argument-editor.js';
import { type Change, listChanges, readJson } from './argument-fields.js';
import { type Attempt, Button, Check, Field, Form, Problem, type Typed } from './forms.js';
import { Changes } from './request-facts.js';

/** What the card says once a verdict has counted. */
export interface Verdict {
  done: string;
  changes?: Change[];
}

interface Props {
  details: RequestDetails;
  attempt: Attempt;
  decide(send: () => Promise<Receipt>, verdict: Verdict): Promise<void>;
}

interface Choice extends Verdict {
  action: RequestAction;
  label: string;
  /** Asked for first. Without them, the choice is made at once. */
  fields?: ComponentChildren;
  confirm?: string;
  send(typed: Typed): Promise<Receipt>;
}

const handsOver = "If you give one, someone else must approve the task's later calls.";

function listChoices({ task, wait, barred }: RequestDetails): Choice[] {
  const target = { task, id: wait.id };
  if (wait.kind === 'unknown_outcome') return listResolutions(target, barred);
  const approve: Choice = {
    action: 'approve',
    label: 'Approve',
    send: (typed) => command('approve', { ...target, reason: typed('reason') || undefined }),
    done: 'Approved.',
  };
  const withReason: Choice = {
    ...approve,
    label: 'Approve with a reason',
    fields: <Field label="Reason" name="reason" hint="It goes into the audit, and the tool gets it." />,
    confirm: 'Approve',
  };
  const reject: Choice = {
    action: 'reject',
    label: 'Reject',
    fields: barred.giveReason ? (
      <p>{barred.giveReason}</p>
    ) : (
      <Field label="Reason" name="reason" hint={`Optional. The agent reads it. ${handsOver}`} />
    ),
    send: (typed) => command('reject', { ...target, reason: typed('reason') }),
    done: 'Rejected.',
  };
  return wait.kind === 'approval' && wait.approvers ? [approve, withReason, reject] : [approve, reject];
}

function listResolutions(target: { task: string; id: string }, barred: RequestDetails['barred']): Choice[] {
  const hint = 'Optional, as JSON. Later steps get it in place of what the tool would have returned.';
  return [
    {
      action: 'resolve',
      label: 'It happened',
      fields: barred.giveResult ? (
        <p>{barred.giveResult}</p>
      ) : (
        <Field label="Its result" name="output" hint={hint} isJson />
      ),
      confirm: 'Record that it happened',
      send: (typed) =>
        command('resolve', { ...target, outcome: 'happened', output: readJson(typed('output'), 'The result') }),
      done: 'Recorded as having happened.',
    },
    {
      action: 'resend',
      label: 'It did not happen',
      fields: <p>The call is sent again. If the first one did have its effect, it then happens twice.</p>,
      confirm: 'Send it again',
      send: () => command('resolve', { ...target, outcome: 'absent' }),
      done: 'Recorded as not having happened.',
    },
    {
      action: 'resolve',
      label: 'Skip it',
      fields: <p>The task goes on without this call, and its outcome stays unknown.</p>,
      confirm: 'Skip the call',
      send: () => command('resolve', { ...target, outcome: 'skip' }),
      done: 'Skipped.',
    },
  ];
}

function AnswerForm({ details: { task, wait }, attempt, decide }: Props): VNode {
  function submit(typed: Typed): Promise<void> {
    const value = typed('asJson') ? (readJson(typed('answer'), 'The answer') ?? null) : typed('answer');
    return decide(() => command('answer', { task, id: wait.id, value }), { done: 'Answered.' });
  }
  return (
    <Form action="Send the answer" attempt={attempt} submit={submit}>
      <Field label="Answer" name="answer" rows={2} required />
      <Check label="Read it as JSON" name="asJson" />
    </Form>
  );
}

function EditForm({ details, attempt, decide, cancel }: Props & { cancel(): void }): VNode {
  const { task, wait, value, schema } = details;
  const editor = useEditor('Arguments', value as JsonObject, schema);
  const needsOthers = wait.kind === 'approval' && (wait.approvers?.count ?? 1) > 1;
  let changes: Change[] = [];
  try {
    changes = listChanges(value as JsonObject, editor.read());
  } catch {
    // It is half typed. Submitting says what is wrong with it.
  }
  function submit(): Promise<void> {
    const args = editor.read();
    if (changes.length === 0) throw new Error('Nothing is changed. Cancel, and approve the call as it is.');
    const done = `Approved with your changes.${needsOthers ? ' A new request asks the other approvers.' : ''}`;
    return decide(() => command('approve', { task, id: wait.id, args }), { done, changes });
  }
  return (
    <Form action="Approve with these changes" attempt={attempt} submit={submit} cancel={cancel}>
      {editor.boxes}
      {changes.length > 0 && <Changes changes={changes} wait={wait} />}
      <p class="hint">{needsOthers && 'After an edit, the count of approvers starts again.'}</p>
    </Form>
  );
}

/** The choices that this user has, or else why they have none. */
export function Verdicts(props: Props): VNode {
  const { details, attempt, decide } = props;
  const { wait, barred } = details;
  const [opened, setOpened] = useState<string>();
  const row = useRef<HTMLDivElement>(null);
  // A form that closes hands the focus back to the button that opened it.
  useLayoutEffect(() => {
    const findOpener = (): HTMLElement | undefined =>
      [...(row.current?.querySelectorAll('button') ?? [])].find(({ textContent }) => textContent === opened);
    return () => queueMicrotask(() => findOpener()?.focus());
  }, [opened]);
  if (wait.kind === 'question') return barred.answer ? <p class="hint">{barred.answer}</p> : <AnswerForm {...props} />;

  const all = listChoices(details);
  const choices = all.filter(({ action }) => !barred[action]);
  const chosen = choices.find(({ label }) => label === opened);
  const submit = (choice: Choice, typed: Typed): Promise<void> => decide(() => choice.send(typed), choice);
  const cancel = (): void => void attempt.run(() => setOpened(undefined));
  if (opened === 'Edit') return <EditForm {...props} cancel={cancel} />;
  if (chosen) {
    const { confirm, label, action, fields } = chosen;
    return (
      <Form
        action={confirm ?? label}
        isDangerous={action === 'reject'}
        attempt={attempt}
        submit={(typed) => submit(chosen, typed)}
        cancel={cancel}
      >
        {fields}
      </Form>
    );
  }
  const buttons = choices.map((choice) => (
    <Button
      key={choice.label}
      kind={choice.action === 'reject' ? 'danger' : choice.fields ? '' : 'primary'}
      onClick={() => attempt.run(() => (choice.fields ? setOpened(choice.label) : submit(choice, () => '')))}
    >
      {choice.label}
    </Button>
  ));
  const edit = wait.kind === 'approval' && !barred.edit && (
    <Button key="Edit" onClick={() => attempt.run(() => setOpened('Edit'))}>
      Edit
    </Button>
  );
  return (
    <>
      <p class="hint">{all.map(({ action }) => barred[action]).find(Boolean)}</p>
      <Problem text={attempt.problem} />
      <div ref={row} class="actions">
        {edit ? buttons.toSpliced(barred.reject ? buttons.length : -1, 0, edit) : buttons}
      </div>
    </>
  );
}
