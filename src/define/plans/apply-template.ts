import { YnuoError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import { asSentence, clip, type JsonObject } from '../../core/json.js';
import type { Template } from '../../core/plan.js';
import { closest, quote } from '../../core/suggest.js';
import { describeIssues, parse } from '../../platform/schemas/schema.js';

/** The template's plan, still to be checked, and the inputs with their defaults. */
export async function applyTemplate(
  template: Template,
  given: JsonObject,
): Promise<{ plan: unknown; inputs: JsonObject }> {
  const { name, description: _description, inputs: declared = {}, ...plan } = template;
  const inputs = new Map(Object.entries(given).filter(([, value]) => value !== undefined));
  const absent = Object.keys(declared).filter((input) => !inputs.has(input));
  const problems: string[] = [];

  // Other inputs may be meant for a model, but a misspelt one would silently give way to the default.
  for (const input of inputs.keys()) {
    const meant = Object.hasOwn(declared, input) ? undefined : closest(input, absent);
    if (meant !== undefined) problems.push(`has no input ${quote(input)}. Did you mean ${quote(meant)}?`);
  }
  for (const [input, schema] of Object.entries(declared)) {
    const value = inputs.has(input) ? inputs.get(input) : schema.default;
    // These two defaults say that the input is optional, whatever its schema.
    if (!inputs.has(input) && (value === null || value === '')) inputs.set(input, value);
    else if (value !== undefined) {
      const { issues, decoded } = await parse(schema, value);
      const fault = inputs.has(input)
        ? 'was given a wrong input'
        : `has the wrong default ${clip(JSON.stringify(value), 60)}`;
      inputs.set(input, decoded as Json);
      const described = describeIssues(issues.map((issue) => ({ ...issue, path: [input, ...issue.path] })));
      problems.push(...described.map((issue) => `${fault}: ${asSentence(issue)}`));
    } else {
      const purpose = typeof schema.description === 'string' ? ` (${schema.description})` : '';
      problems.push(`needs the input ${quote(input)}${purpose}. Pass it in "inputs", or with --input.`);
    }
  }
  if (problems.length === 0) return { plan, inputs: Object.fromEntries(inputs) };
  throw new YnuoError('invalid_inputs', problems.map((problem) => `The template ${quote(name)} ${problem}`).join('\n'));
}
