import type { OfferedAgent } from '../../console-api.js';
import { el } from '../dom.js';

/** Where the console has no list of agents, the name is typed. A worker with one agent needs none. */
export function agentPicker(agents?: OfferedAgent[]): HTMLSelectElement | HTMLInputElement {
  if (!agents) return el('input', { type: 'text', placeholder: 'The only one', autocapitalize: 'off' });
  return el(
    'select',
    {},
    agents.map(({ name }) => el('option', { value: name }, name)),
  );
}
