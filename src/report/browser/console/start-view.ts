import type { OfferedAgent } from '../../console-api.js';
import { choices, el, fill } from '../dom.js';
import { agentPicker } from './agent-picker.js';
import { command, newId } from './api.js';
import { Attempts, actions, checkbox, field, form, jsonBox, readJson, setJson, submitButton } from './forms.js';
import { linkTo } from './routes.js';

const sources = ['A goal', 'A template', 'A plan'];

export function startView(agents?: OfferedAgent[]): HTMLElement {
  const id = newId();
  const agent = agentPicker(agents);
  const goal = el('textarea', { rows: '4', required: '', placeholder: 'Refund order 1042' });
  const names = el('datalist', { id: 'templates' });
  const template = el('input', {
    type: 'text',
    list: names.id,
    required: '',
    autocomplete: 'off',
    autocapitalize: 'off',
  });
  const about = el('p', { class: 'hint' });
  const [inputs, plan] = [jsonBox(), jsonBox({ steps: [{ id: 'first', tool: '', args: {} }] })];
  const [approvalLabel, approvePlan] = checkbox('Ask for approval of the plan before it runs');
  const fieldsBySource = [
    [field('Goal', goal)],
    [field('Template', template), names, about, field('Inputs', inputs, 'As JSON.')],
    [field('Plan', plan, 'As JSON.')],
  ];
  const fields = el('div', { class: 'part' }, fieldsBySource[0] ?? []);
  let source = 0;

  const templates = (): OfferedAgent['templates'] => agents?.find(({ name }) => name === agent.value)?.templates ?? [];
  const showTemplate = (): void => {
    const chosen = templates().find(({ name }) => name === template.value);
    about.textContent = chosen?.description ?? '';
    if (chosen) setJson(inputs, chosen.inputs);
  };
  const showTemplates = (): void => {
    fill(
      names,
      templates().map(({ name }) => el('option', { value: name })),
    );
    // A list of suggestions shows only those that match what the box has.
    template.value = templates().length === 1 ? (templates()[0]?.name ?? '') : '';
    showTemplate();
  };
  agent.addEventListener('change', showTemplates);
  template.addEventListener('input', showTemplate);
  showTemplates();

  const card = el('section', { 'aria-label': 'New task' });
  const attempts = new Attempts(card);
  const requests = [
    () => ({ goal: goal.value }),
    () => ({ template: template.value.trim(), inputs: readJson(inputs, 'The inputs') }),
    () => ({ plan: readJson(plan, 'The plan') }),
  ];
  const start = async (): Promise<void> => {
    const options = { id, agent: agent.value.trim() || undefined, approvePlan: approvePlan.checked || undefined };
    const { task } = await command('start', { ...requests[source]?.(), ...options });
    location.assign(linkTo('tasks', task));
  };
  const picker = choices('Start from', sources, source, (index) => {
    source = index;
    fill(fields, fieldsBySource[index] ?? []);
  });
  const parts = [
    field('Agent', agent),
    picker,
    fields,
    approvalLabel,
    attempts.problem,
    actions(submitButton('Start the task')),
  ];
  card.append(form(() => attempts.run(start), parts));
  return el('main', { class: 'page' }, el('h1', {}, 'New task'), card);
}
