import { basename, extname } from 'node:path';
import { z } from 'zod';
import { messageOf, YnuoError } from '../../core/errors.js';
import { asSentence, clip, isObject, type Json, type JsonObject, withoutNulls } from '../../core/json.js';
import type { Template } from '../../core/plans/plan.js';
import { closest, quote, suggest } from '../../core/suggest.js';
import * as is from '../../platform/options.js';
import { describeIssues, parse } from '../../platform/schemas/schema.js';
import { readPlanFile } from '../plans/plan-file.js';
import { planFields } from '../plans/read-plan.js';
import type { Agent } from './agent.js';
import type { LoadedAgent } from './load-agent.js';

const input = is.object.describe('a JSON Schema such as { "type": "string", "default": "…" }').nullish();
const templateSchema = is
  .options({ ...planFields, name: is.filledText, inputs: z.object({}).catchall(input) }, 'name', 'steps')
  .describe('an object with "steps"');

/** An agent's templates by name. Their steps are checked when a task uses them, against that task's tools. */
export async function loadTemplates({ name: agent, templates = [] }: Agent): Promise<Map<string, Template>> {
  const entries: [string | undefined, unknown][] = Array.isArray(templates)
    ? templates.map((entry) => [undefined, entry])
    : Object.entries(templates);
  const loaded = new Map<string, Template>();
  for (const [key, entry] of entries) {
    const template =
      typeof entry === 'string'
        ? readTemplate(await readPlanFile(entry), `The template in ${entry}`, key, basename(entry, extname(entry)))
        : readTemplate(entry, `A template of the agent ${quote(agent)}`, key);
    if (loaded.has(template.name)) {
      const message = `The agent ${quote(agent)} has two templates named ${quote(template.name)}. Rename one.`;
      throw new YnuoError('invalid_template', message);
    }
    loaded.set(template.name, template);
  }
  return loaded;
}

function readTemplate(candidate: unknown, subject: string, key?: string, fileName?: string): Template {
  const named = isObject(candidate)
    ? withoutNulls({ ...candidate, name: key ?? candidate.name ?? fileName })
    : candidate;
  is.refuseAny('invalid_template', subject, is.problemsOf(templateSchema, named));
  const template = named as Template;
  // In YAML, an input that takes anything is a key alone.
  if (template.inputs)
    template.inputs = Object.fromEntries(Object.entries(template.inputs).map(([name, schema]) => [name, schema ?? {}]));
  return template;
}

export function findTemplate({ definition, templates }: LoadedAgent, name: string): Template {
  const template = templates.get(name);
  if (template) return template;
  throw new YnuoError(
    'unknown_template',
    `The agent ${quote(definition.name)} has no template ${quote(name)}.${suggest(name, [...templates.keys()])}`,
  );
}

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
      const { issues, decoded } = await parse(schema, value).catch((error) => {
        const subject = `The input ${quote(input)} of the template ${quote(name)}`;
        throw new YnuoError('bad_schema', `${subject} is faulty. ${messageOf(error)}`);
      });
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
  is.refuseAny('invalid_inputs', `The template ${quote(name)}`, problems);
  return { plan, inputs: Object.fromEntries(inputs) };
}
