// The templates that Ynuo ships.

import { z } from 'zod';
import type { JsonObject } from '../core/json.js';
import type { AcceptanceRules, InstructionStep, Template, ToolStep } from '../core/plans/plan.js';
import * as is from '../platform/options.js';
import { named } from '../platform/options.js';

/** A tool of the agent's, or its name. */
type ToolOrName = string | { name: string };

const toolOrName = named("a tool or a tool's name");

function toolName(tool: ToolOrName): string {
  return typeof tool === 'string' ? tool : tool.name;
}

export interface GatherOptions {
  /** Reads one source, and returns a page or a record. */
  collect: ToolOrName;
  /** Its arguments, with `{{item}}` for the source. Default: `{ url: '{{item}}' }`. */
  args?: JsonObject;
  /** What each result must satisfy, besides the tool's output schema. */
  acceptance?: AcceptanceRules;
  /** Default: `'gather_information'`. */
  name?: string;
  description?: string;
}

/** Collects from `sources` in parallel, validates and reports. The agent also needs `cleanRecords` and `makeTable`. */
export function gatherInformation(options: GatherOptions): Template {
  const fields = { collect: toolOrName, args: is.object, acceptance: is.object, name: is.text, description: is.text };
  is.checkOptions('gatherInformation', options, is.options(fields, 'collect'), 'invalid_template');
  return {
    name: options.name ?? 'gather_information',
    description: options.description ?? 'Collects a record from each source and shows them side by side, with sources.',
    inputs: {
      sources: { type: 'array', items: { type: 'string' }, minItems: 1, maxItems: 200 },
      format: { enum: ['markdown', 'csv'], default: 'markdown' },
    },
    steps: [
      {
        id: 'collect',
        tool: toolName(options.collect),
        forEach: '{{inputs.sources}}',
        args: options.args ?? { url: '{{item}}' },
        acceptance: { notEmpty: true, ...options.acceptance },
        onError: 'continue',
      },
      { id: 'clean', tool: 'clean_records', args: { pages: '{{steps.collect}}', sources: '{{inputs.sources}}' } },
      {
        id: 'report',
        tool: 'make_table',
        args: { products: '{{steps.clean.products}}', missing: '{{steps.clean.missing}}', format: '{{inputs.format}}' },
      },
    ],
  };
}

export interface WriteOptions {
  /** What the finished text must satisfy, such as a `maxLength`. */
  acceptance?: AcceptanceRules;
  /** Default: `'write_content'`. */
  name?: string;
  description?: string;
}

const topic = 'Topic:\n{{inputs.topic}}';
const facts = 'Facts (the only source of claims):\n{{inputs.facts}}';
const style = 'Style (how to write; never a source of claims):\n{{inputs.style}}';
const draft = 'Draft:\n{{steps.draft}}';

function step(id: string, ...paragraphs: string[]): InstructionStep {
  return { id, instruction: paragraphs.join('\n\n'), tools: [], acceptance: { notEmpty: true } };
}

/** Outlines, drafts, checks the draft against the facts, and polishes. */
export function writeContent(options: WriteOptions = {}): Template {
  const fields = { acceptance: is.object, name: is.text, description: is.text };
  is.checkOptions('writeContent', options, is.options(fields), 'invalid_template');
  const polish = step(
    'polish',
    'Correct the draft as the review says, then polish it in the style. Add no claim. Reply with the text alone.',
    draft,
    'Review:\n{{steps.check}}',
    facts,
    style,
  );
  return {
    name: options.name ?? 'write_content',
    description: options.description ?? 'Writes a text on a topic from given facts, in a given style.',
    inputs: {
      topic: { type: 'string', minLength: 1 },
      facts: { anyOf: [{ type: 'string' }, { type: 'array' }, { type: 'object' }] },
      style: { type: 'string', default: 'Plain and brief.' },
    },
    steps: [
      step('outline', 'Outline a text on the topic. Under each point, name the facts that it rests on.', topic, facts),
      step('draft', 'Write the text from the outline.', topic, 'Outline:\n{{steps.outline}}', facts, style),
      step(
        'check',
        'List each claim of the draft that the facts contradict or do not support, with its correction. ' +
          'If there is none, reply "No corrections."',
        draft,
        facts,
      ),
      { ...polish, acceptance: { notEmpty: true, noMarkup: true, ...options.acceptance } },
    ],
  };
}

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
