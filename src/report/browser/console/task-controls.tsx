import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { hasEnded } from '../../../core/lifecycle.js';
import type { TaskAction, TaskView } from '../../console-api.js';
import { command } from './api.js';
import { Button, Check, Dialog, Field, Problem, type Typed, useAttempt } from './forms.js';
import { refreshViews } from './live.js';
import { readJson } from './typed-values.js';

/** Pause, replan and abort, as far as the user may, and the link to the Temporal UI. */
export function TaskControls({ view: { snapshot, barred, uiLink } }: { view: TaskView }): VNode {
  const { id: task, status } = snapshot;
  const attempt = useAttempt();
  const [asked, setAsked] = useState<'replan' | 'abort'>();
  const toggle = status.state === 'paused' ? 'resume' : 'pause';
  const offers = (action: TaskAction): boolean =>
    !barred[action] && !hasEnded(status.state) && (action === 'abort' || status.state !== 'rolling_back');
  // An abort must not wait behind a pause that no worker takes, so the dialogs have an attempt of their own.
  const dialog = { attempt: useAttempt(), cancel: () => setAsked(undefined) };
  const finish = (): void => {
    setAsked(undefined);
    refreshViews();
  };
  const replan = (typed: Typed): Promise<void> =>
    command('replan', { task, reason: typed('reason'), plan: readJson(typed('plan'), 'The plan') }).then(finish);
  const abort = (typed: Typed): Promise<void> =>
    command('abort', { task, reason: typed('reason'), rollback: typed('rollback') !== '' }).then(finish);
  return (
    <div class="controls" aria-busy={attempt.isBusy}>
      <div class="actions">
        {offers(toggle) && (
          <Button onClick={() => attempt.run(() => command(toggle, { task }).then(refreshViews))}>
            {toggle === 'pause' ? 'Pause' : 'Resume'}
          </Button>
        )}
        {offers('replan') && <Button onClick={() => setAsked('replan')}>Replan</Button>}
        {offers('abort') && (
          <Button kind="danger" onClick={() => setAsked('abort')}>
            Abort
          </Button>
        )}
        {uiLink && (
          <a href={uiLink} target="_blank" rel="noreferrer">
            Open in the Temporal UI
          </a>
        )}
      </div>
      <Problem text={attempt.problem ?? (asked ? undefined : dialog.attempt.problem)} />
      {asked === 'replan' && (
        <Dialog {...dialog} title="Change the plan" action="Replan" submit={replan}>
          <Field
            label="What should change"
            name="reason"
            rows={3}
            hint="The agent's model rewrites the steps that have not finished."
          />
          <details>
            <summary>Bring the new steps yourself</summary>
            <Field label="Plan" name="plan" hint="As JSON. No model is needed then." isJson />
          </details>
        </Dialog>
      )}
      {asked === 'abort' && (
        <Dialog {...dialog} title="Abort this task?" action="Abort the task" isDangerous submit={abort}>
          <Field label="Reason" name="reason" hint="Optional." />
          {barred.undo ? (
            <p>Its writes stay in force. {barred.undo}</p>
          ) : (
            <Check label="Undo the writes that it has made" name="rollback" initial />
          )}
        </Dialog>
      )}
    </div>
  );
}
