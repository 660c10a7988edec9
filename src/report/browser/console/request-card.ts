import { describeApprovers } from '../../../core/approvers.js';
import { isObject, type Json } from '../../../core/json.js';
import type { Approvers } from '../../../core/task.js';
import type { OpenRequest } from '../../console-api.js';
import { subjectOf } from '../../diagnose.js';
import { escapeControls, escapeStrings, spellInvisible } from '../../escape.js';
import { localTime } from '../../format.js';
import { type Child, el, fill } from '../dom.js';
import { fieldsView } from '../values.js';
import { CallError, read } from './api.js';
import { Attempts, actions, button, form, submitButton } from './forms.js';
import { linkTo } from './routes.js';
import { type Choice, choicesFor } from './verdicts.js';

const kindNames = { approval: 'Approval', plan: 'Plan', question: 'Question', unknown_outcome: 'Unknown outcome' };

/** One request to a person, with all that they need in order to settle it. */
export class RequestCard {
  readonly element = el('article', { class: 'request', tabindex: '-1' });
  private readonly subject = el('div', { class: 'subject' });
  private readonly approvers = el('p', { role: 'status', hidden: '' });
  private agreed = 0;
  private readonly controls = el('div');
  private readonly attempts = new Attempts(this.element);
  private readonly gone = el('p', { class: 'outcome', role: 'status' });
  private readonly title: string;
  private showChoices = (): void => {};
  isSettled = false;

  constructor(
    private readonly request: OpenRequest,
    private readonly options: { linksToTask: boolean; onSettled(): void },
  ) {
    const { wait, agent, principal, goal } = escapeStrings(request);
    this.title = wait.kind === 'question' ? wait.question : wait.kind === 'plan' ? 'Run this plan?' : wait.tool;
    const isSubAgent = request.wait.taskId !== request.task;
    // The plainest message says no more than the card's heading.
    const why = wait.kind !== 'question' && !/^(\S+|The plan) needs approval\.$/.test(wait.message) && wait.message;
    const facts = [
      agent,
      principal && `for ${principal}`,
      wait.stepId && `step ${wait.stepId}${isSubAgent ? ' of a sub-agent' : ''}`,
      wait.expiresAt && `expires ${localTime(wait.expiresAt)}`,
    ];
    this.element.classList.add(wait.kind);
    this.element.ariaLabel = `${kindNames[wait.kind]}: ${this.title.slice(0, 100)}`;
    fill(
      this.element,
      el(
        'p',
        { class: 'kicker' },
        el('b', { class: 'state' }, kindNames[wait.kind]),
        facts.filter(Boolean).join(' · '),
      ),
      el('h2', {}, this.title),
      options.linksToTask && el('p', { class: 'source' }, 'Task: ', this.taskLink(goal)),
      why && el('p', { class: 'why' }, why),
      this.subject,
      this.approvers,
      this.attempts.problem,
      this.controls,
      this.gone,
    );
    this.update(request);
    void this.load();
  }

  /** Only its approvers change while a request is open. */
  update({ wait }: OpenRequest): void {
    if (wait.kind === 'approval' && wait.approvers) this.showApprovers(wait.approvers);
  }

  private showApprovers(approvers: Approvers): void {
    // A list that was read before this person's approval may arrive after it.
    if (approvers.agreed.length < this.agreed) return;
    this.agreed = approvers.agreed.length;
    const text = escapeControls(describeApprovers(approvers));
    if (this.approvers.textContent !== text) Object.assign(this.approvers, { textContent: text, hidden: false });
  }

  /** A request that somebody else has settled keeps its room, so that no other one slides under the pointer. */
  setOpen(isOpen: boolean): void {
    if (this.isSettled || this.attempts.isBusy || this.controls.inert === !isOpen) return;
    const hadFocus = this.controls.contains(document.activeElement);
    this.controls.inert = !isOpen;
    this.element.classList.toggle('gone', !isOpen);
    this.gone.textContent = isOpen
      ? ''
      : 'No longer open: somebody else has settled it, or it has expired or its task has ended.';
    if (hadFocus) this.element.focus({ preventScroll: true });
  }

  private taskLink(goal?: string): HTMLElement {
    return el('a', { href: linkTo('tasks', this.request.task) }, goal || escapeControls(this.request.task));
  }

  /** No verdict is offered until the whole arguments are on the page. */
  private async load(): Promise<void> {
    const { task, wait, isPartial } = this.request;
    const inline = subjectOf(wait) ?? null;
    if (!isPartial) return this.offer(inline);
    fill(this.subject, el('p', { class: 'hint' }, 'Reading the whole arguments…'));
    fill(this.controls);
    await this.attempts.run(async () => {
      try {
        this.offer(await read('request', { task, id: wait.id }));
      } catch (error) {
        fill(this.subject);
        fill(this.controls, actions(button('Read them again', () => this.load())));
        throw error;
      }
    });
  }

  private offer(subject: Json): void {
    const { kind } = this.request.wait;
    fill(this.subject, kind === 'question' ? [] : kind === 'plan' ? planView(subject) : fieldsView(subject));
    const choices = choicesFor(this.request, subject);
    const [only] = choices;
    if (only && choices.length === 1) return void fill(this.controls, this.formFor(only));
    const buttons = choices.map((choice) => {
      const element = button(choice.label, () => choose(choice, element), choice.kind);
      return element;
    });
    const row = actions(...buttons);
    const choose = (choice: Choice, opener: HTMLElement): void => {
      if (!choice.fields) return void this.decide(choice);
      fill(
        this.controls,
        this.formFor(choice, () => {
          this.attempts.problem.textContent = '';
          fill(this.controls, row);
          opener.focus();
        }),
      );
      this.controls.querySelector<HTMLElement>('textarea, input, button')?.focus();
    };
    this.showChoices = () => fill(this.controls, row);
    this.showChoices();
  }

  private formFor(choice: Choice, cancel?: () => void): HTMLElement {
    const submit = submitButton(choice.confirm ?? choice.label, choice.kind === 'danger' ? 'danger solid' : 'primary');
    const element = form(
      () => this.decide(choice),
      choice.fields ?? [],
      actions(submit, cancel && button('Cancel', cancel)),
    );
    element.addEventListener('keydown', ({ key }) => key === 'Escape' && cancel?.());
    return element;
  }

  private decide({ send, done }: Choice): Promise<void> {
    return this.attempts.run(async () => {
      try {
        const stillNeeded = await send();
        if (!stillNeeded) return this.close('won', done);
        this.showApprovers(stillNeeded);
        this.showChoices();
        this.element.focus({ preventScroll: true });
      } catch (error) {
        if (!(error instanceof CallError && error.status === 409)) throw error;
        this.close('lost', `Your decision did not count. ${escapeControls(error.message)}`);
      }
    });
  }

  private close(outcome: 'won' | 'lost', message: string): void {
    const link: Child =
      this.options.linksToTask && el('a', { href: linkTo('tasks', this.request.task) }, 'Open the task');
    const role = outcome === 'won' ? 'status' : 'alert';
    this.isSettled = true;
    this.element.className = `request settled ${outcome}`;
    fill(this.element, el('p', { role }, el('b', {}, message), ' ', el('span', {}, this.title.slice(0, 100))), link);
    this.element.focus({ preventScroll: true });
    this.options.onSettled();
  }
}

function planView(plan: Json): HTMLElement[] {
  if (!isObject(plan) || !Array.isArray(plan.steps)) return [fieldsView(plan)];
  const { steps, version: _, ...rest } = plan;
  const items = (steps as Record<string, Json>[]).map(({ id, ...step }) =>
    el('li', {}, el('b', {}, spellInvisible(`${id}`)), fieldsView(step)),
  );
  return [el('ol', {}, items), ...(Object.keys(rest).length > 0 ? [fieldsView(rest as Json)] : [])];
}
