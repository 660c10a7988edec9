import { hasEnded } from '../../../core/lifecycle.js';
import type { TaskState } from '../../../core/task.js';
import { type Child, el, fill } from '../dom.js';
import { command } from './api.js';
import { Attempts, actions, button, checkbox, field, form, jsonBox, readJson, submitButton } from './forms.js';

/** Pause, replan and abort, and the link to the Temporal UI. */
export class TaskControls {
  readonly element = el('div', { class: 'controls' });
  private readonly attempts = new Attempts(this.element);
  private readonly pause = button('Pause', () => this.togglePause());
  private readonly replan = button('Replan', () => this.askForReplan());
  private readonly abort = button('Abort', () => this.askToAbort(), 'danger');
  private readonly link = el('a', { target: '_blank', rel: 'noreferrer' }, 'Open in the Temporal UI');
  private isPaused = false;

  constructor(
    private readonly task: string,
    private readonly onChange: () => void,
  ) {
    fill(this.element, actions(this.pause, this.replan, this.abort, this.link), this.attempts.problem);
  }

  update(state: TaskState, uiLink?: string): void {
    const isOver = hasEnded(state);
    this.setPaused(state === 'paused');
    this.pause.hidden = this.replan.hidden = isOver || state === 'rolling_back';
    this.abort.hidden = isOver;
    this.link.hidden = uiLink === undefined;
    if (uiLink) this.link.href = uiLink;
    this.element.hidden = isOver && !uiLink;
  }

  private setPaused(isPaused: boolean): void {
    this.isPaused = isPaused;
    this.pause.textContent = isPaused ? 'Resume' : 'Pause';
  }

  private togglePause(): Promise<void> {
    const pauses = !this.isPaused;
    return this.attempts.run(async () => {
      await command(pauses ? 'pause' : 'resume', { task: this.task });
      this.setPaused(pauses);
      this.onChange();
    });
  }

  private askForReplan(): void {
    const [reason, plan] = [el('textarea', { rows: '3' }), jsonBox()];
    const fields = [
      field('What should change', reason, "The agent's model rewrites the steps that have not finished."),
      el(
        'details',
        {},
        el('summary', {}, 'Bring the new steps yourself'),
        field('Plan', plan, 'As JSON. No model is needed then.'),
      ),
    ];
    this.ask('Change the plan', fields, submitButton('Replan'), () =>
      command('replan', { task: this.task, reason: reason.value, plan: readJson(plan, 'The plan') }),
    );
  }

  private askToAbort(): void {
    const reason = el('input', { type: 'text' });
    const [label, rollback] = checkbox('Undo the writes that it has made', true);
    this.ask(
      'Abort this task?',
      [field('Reason', reason, 'Optional.'), label],
      submitButton('Abort the task', 'danger solid'),
      () => command('abort', { task: this.task, reason: reason.value, rollback: rollback.checked }),
    );
  }

  private ask(title: string, fields: Child[], submit: HTMLElement, send: () => Promise<unknown>): void {
    const dialog = el('dialog', { 'aria-label': title });
    const attempts = new Attempts(dialog);
    const confirm = async (): Promise<void> => {
      await send();
      dialog.close();
      this.onChange();
    };
    // A refusal that comes after the dialog was closed must still be seen.
    const submitted = (): Promise<void> =>
      attempts.run(confirm).then(() => {
        if (!dialog.open) this.attempts.problem.textContent = attempts.problem.textContent;
      });
    const buttons = actions(
      submit,
      button('Cancel', () => dialog.close()),
    );
    dialog.append(form(submitted, el('h2', {}, title), fields, attempts.problem, buttons));
    dialog.addEventListener('close', () => dialog.remove());
    this.element.appendChild(dialog).showModal();
  }
}
