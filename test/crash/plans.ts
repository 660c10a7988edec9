import { chain, eventsOf } from '../support/harness.js';

/** Three writes in a row. The second is made with `tool`, and the third is given its result. */
export const order = (tool, args = {}) =>
  chain(
    { id: 'reserve', tool: 'write' },
    { id: 'pay', tool, args },
    { id: 'ship', tool: 'write', args: { paid: '{{steps.pay}}' } },
  );

/** Three writes, the second made with `tool`, and then a step that fails. */
export const doomedOrder = (tool) => chain(...order(tool).steps, { id: 'confirm', tool: 'refuse' });

export const plannedRead = (tool) => ({
  json: { code: [`look = ${tool}({})`] },
});

export const effectsOf = ({ effects }) => Object.fromEntries(effects.map(({ stepId, status }) => [stepId, status]));

export const requestIds = (calls) => new Set(calls.map(({ requestId }) => requestId));

/** The audit entries of one step, each as its attempt and its outcome. */
export async function auditOf(task, step) {
  return (await eventsOf(task))
    .filter(({ type, stepId }) => type.startsWith('tool_') && stepId === step)
    .map(({ data }) => `${data.effect} ${data.attempt} ${data.outcome ?? 'sent'}`);
}
