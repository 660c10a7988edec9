import { z } from 'zod';
import { checkPlan } from '../../../src/define/plans/check-plan.js';

export const tool = (name, options = {}) => ({
  name,
  description: name,
  input: { type: 'object' },
  run: () => null,
  ...options,
});

export const contextOf = (tools, options = {}) => ({
  tools: new Map(tools.map((one) => [one.name, one])),
  agents: [],
  author: 'caller',
  ...options,
});

export const shop = [
  tool('echo'),
  tool('send_email', {
    input: z.object({ to: z.email(), body: z.string(), copies: z.number().int().optional() }),
  }),
  tool('find_orders', {
    output: z.object({ orders: z.array(z.object({ id: z.string(), total: z.number() })), next: z.string().nullable() }),
  }),
];

/** The messages for a plan, or for a list of steps. None means that it passes. */
export async function problemsOf(plan, options = {}, tools = shop) {
  const checked = await checkPlan(Array.isArray(plan) ? { steps: plan } : plan, contextOf(tools, options));
  return checked.ok ? [] : checked.problems.map(({ message }) => message);
}

export const bindings = (steps = {}, rest = {}) => ({
  steps: new Map(Object.entries(steps)),
  inputs: {},
  task: { startedAt: '2030-01-01T00:00:00.000Z' },
  ...rest,
});
