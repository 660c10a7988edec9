import { parse } from 'node:path';
import { YnuoError } from '../../core/errors.js';
import * as is from '../../core/fields.js';
import { isObject } from '../../core/json.js';
import type { Template } from '../../core/plan.js';
import { quote } from '../../core/suggest.js';
import { readPlanFile } from '../plans/plan-file.js';
import { planFields } from '../plans/read-plan.js';
import type { Agent } from './agent.js';

const templateFields: is.Fields = { ...planFields, name: is.required(is.filledText), inputs: is.object };

/** An agent's templates by name. Their steps are checked when a task uses them, against that task's tools. */
export async function loadTemplates({ name: agent, templates = [] }: Agent): Promise<Map<string, Template>> {
  const entries: [string | undefined, unknown][] = Array.isArray(templates)
    ? templates.map((entry) => [undefined, entry])
    : Object.entries(templates);
  const loaded = new Map<string, Template>();
  for (const [key, entry] of entries) {
    const template =
      typeof entry === 'string'
        ? readTemplate(await readPlanFile(entry), `The template in ${entry}`, key, parse(entry).name)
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
  const refuse = (problems: string[]): YnuoError =>
    new YnuoError('invalid_template', problems.map((problem) => `${subject} ${problem}`).join('\n'));
  if (!isObject(candidate)) throw refuse([`must be an object with "steps", not ${is.describeValue(candidate)}.`]);

  const template = is.withoutNulls({ ...candidate, name: key ?? candidate.name ?? fileName });
  const problems = is.fieldProblems(template, templateFields);
  if (isObject(template.inputs)) {
    const inputs = Object.entries(template.inputs).map(([name, schema]) => [name, schema ?? {}] as const);
    for (const [name, schema] of inputs) {
      if (isObject(schema)) continue;
      const found = `${is.describeValue(schema)} for the input ${quote(name)}`;
      problems.push(`has ${found}, which must be a JSON Schema such as { "type": "string", "default": "…" }.`);
    }
    template.inputs = Object.fromEntries(inputs);
  }
  if (problems.length > 0) throw refuse(problems);
  return template as unknown as Template;
}
