import { parse } from 'node:path';
import { z } from 'zod';
import { YnuoError } from '../../core/errors.js';
import { isObject, withoutNulls } from '../../core/json.js';
import type { Template } from '../../core/plan.js';
import { quote } from '../../core/suggest.js';
import * as is from '../../platform/options.js';
import { readPlanFile } from '../plans/plan-file.js';
import { planFields } from '../plans/read-plan.js';
import type { Agent } from './agent.js';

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
