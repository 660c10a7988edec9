import { toolName } from '../support/links.mjs';

/** One chain as a caller's plan, for the jobs that have no model. */
export function planOf({ links: [first], length }) {
  const steps = Array.from({ length }, (_, index) => ({
    id: `s${index + 1}`,
    tool: toolName,
    args: { link: index ? `{{steps.s${index}.next}}` : first },
  }));
  return { steps, output: `{{steps.s${length}.next}}` };
}
