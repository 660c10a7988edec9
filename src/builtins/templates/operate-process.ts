import { z } from 'zod';
import type { JsonObject } from '../../core/json.js';
import type { AcceptanceRules, Template, ToolStep } from '../../core/plan.js';
import * as is from '../../platform/options.js';
import { type ToolOrName, toolName, toolOrName } from './tool-name.js';

interface Call {
  tool: ToolOrName;
  /** May refer to `inputs` and to earlier steps. */
  args?: JsonObject;
  acceptance?: AcceptanceRules;
}

type Check = Call & { acceptance: AcceptanceRules };

interface Action {
  /** The steps are `check_ID`, `ID` and `confirm_ID`. Default: `action1`, `action2` and so on. */
  id?: string;
  check: Check;
  act: Call;
  confirm: Check;
}

export interface ProcessOptions {
  actions: Action[];
  /** A JSON Schema for each input. */
  inputs?: Template['inputs'];
  /** Default: `'operate_process'`. */
  name?: string;
  description?: string;
}

const call = is.options({ tool: toolOrName, args: is.anything, acceptance: is.anything }, 'tool');
// Without a rule, a result such as { ok: false } would let the process go on.
const check = call.superRefine(({ acceptance }, context) => {
  if (Object.keys(acceptance ?? {}).length === 0)
    is.report(
      context,
      (place) => `has no rule in "${place}", which would pass on any result. Give it acceptance rules.`,
    );
});
const actionList = z
  .array(is.options({ id: is.text, check, act: call, confirm: check }, 'check', 'act', 'confirm'))
  .min(1)
  .describe('a list of at least one { check, act, confirm }');
const processSchema = is.options(
  { actions: actionList, inputs: is.object, name: is.text, description: is.text },
  'actions',
);

/** Runs actions in order, each between a check and a confirmation. The output has each confirmation by action. */
export function operateProcess({ actions, inputs, name, description }: ProcessOptions): Template;
export function operateProcess(options: ProcessOptions): Template {
  is.checkOptions('operateProcess', options, processSchema, 'invalid_template');
  const { actions, inputs, name, description } = options;
  const steps: ToolStep[] = [];
  const confirmations: [string, string][] = [];
  for (const [index, action] of actions.entries()) {
    const id = action.id ?? `action${index + 1}`;
    const ids = { check: `check_${id}`, act: id, confirm: `confirm_${id}` };
    for (const part of ['check', 'act', 'confirm'] as const) {
      const { tool, args = {}, acceptance } = action[part];
      // A failed check is the process's answer, and no model may argue its way round it.
      const step: ToolStep = { id: ids[part], tool: toolName(tool), args, onError: 'stop' };
      const previous = steps.at(-1);
      steps.push({ ...step, ...(acceptance && { acceptance }), ...(previous && { requires: [previous.id] }) });
    }
    confirmations.push([id, `{{steps.${ids.confirm}}}`]);
  }
  return {
    name: name ?? 'operate_process',
    description: description ?? 'Runs actions in order, each with a check before it and a confirmation after it.',
    ...(inputs && { inputs }),
    steps,
    output: Object.fromEntries(confirmations),
  };
}
