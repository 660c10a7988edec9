import type { Ending } from '../../core/contracts/common.js';
import type { Brief, StepProgress } from '../../core/contracts/model-activities.js';
import { asText, clip, type JsonObject } from '../../core/json.js';
import { placeholders } from '../../platform/redaction/spans.js';

interface EndedTask {
  /** Masked, as are the inputs. */
  goal: string;
  inputs: JsonObject;
  brief?: Brief;
  steps: StepProgress[];
  ending: Ending;
}

/** One line for the session's history: what was asked and how it ended, with nothing that a tool returned. */
export function summariseForSession({ goal, inputs, brief, steps, ending }: EndedTask): string {
  const given = Object.entries(inputs).map(([name, value]) => `${clip(name, 40)}=${clip(asText(value), 120)}`);
  const tools = new Set(steps.flatMap(({ step }) => ('tool' in step ? [step.tool] : [])));
  const intent = brief && !brief.named && brief.summary !== goal ? brief.summary : '';
  const parts = [
    goal && `Asked: ${clip(goal, 400)}`,
    intent && `Meaning: ${clip(intent, 200)}`,
    given.length > 0 && `Inputs: ${given.slice(0, 8).join(', ')}`,
    tools.size > 0 && `Tools: ${[...tools].slice(0, 8).join(', ')}`,
    `Ended: ${ending.status}${ending.reason ? ` (${ending.reason.code})` : ''}`,
  ];
  // In a later task the same placeholder would stand for another value.
  return parts.filter(Boolean).join(' | ').replace(/\s+/g, ' ').replace(placeholders, '(masked)');
}
