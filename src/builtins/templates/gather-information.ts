import type { JsonObject } from '../../core/json.js';
import type { AcceptanceRules, Template } from '../../core/plan.js';
import * as is from '../../platform/options.js';
import { type ToolOrName, toolName, toolOrName } from './tool-name.js';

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
