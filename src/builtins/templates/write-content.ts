import type { AcceptanceRules, InstructionStep, Template } from '../../core/plan.js';
import * as is from '../../platform/options.js';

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
