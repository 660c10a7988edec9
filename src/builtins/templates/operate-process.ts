import { YnuoError } from '../../core/errors.js';
import * as is from '../../core/fields.js';
import type { JsonObject } from '../../core/json.js';
import type { AcceptanceRules, Template, ToolStep } from '../../core/plan.js';
import { type ToolOrName, toolName } from './tool-name.js';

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

const processFields = { actions: is.anything, inputs: is.object, name: is.text, description: is.text };
const actionFields = { id: is.text, check: is.object, act: is.object, confirm: is.object };
const callFields = { tool: is.anything, args: is.anything, acceptance: is.anything };

/** Runs actions in order, each between a check and a confirmation. The output has each confirmation by action. */
export function operateProcess({ actions, inputs, name, description }: ProcessOptions): Template;
export function operateProcess(options: ProcessOptions): Template {
  is.checkOptions('operateProcess', options, processFields, 'invalid_template');
  const { actions, inputs, name, description } = options;
  if (!Array.isArray(actions) || actions.length === 0) {
    throw new YnuoError('invalid_template', 'operateProcess needs at least one of actions: [{ check, act, confirm }].');
  }
  const steps: ToolStep[] = [];
  const confirmations: [string, string][] = [];
  for (const [index, action] of actions.entries()) {
    is.checkOptions(`operateProcess (actions[${index}])`, action, actionFields, 'invalid_template');
    const id = action.id ?? `action${index + 1}`;
    const ids = { check: `check_${id}`, act: id, confirm: `confirm_${id}` };
    for (const part of ['check', 'act', 'confirm'] as const) {
      const { tool, args = {}, acceptance }: Partial<Call> = action[part] ?? {};
      const place = `actions[${index}].${part}`;
      is.checkOptions(`operateProcess (${place})`, action[part], callFields, 'invalid_template');
      // A failed check is the process's answer, and no model may argue its way round it.
      const step: ToolStep = { id: ids[part], tool: toolName(tool, `${place}.tool`), args, onError: 'stop' };
      // Without a rule, a result such as { ok: false } would let the process go on.
      if (part !== 'act' && Object.keys(acceptance ?? {}).length === 0) {
        throw new YnuoError('invalid_template', `${place} would pass on any result. Give it acceptance rules.`);
      }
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
