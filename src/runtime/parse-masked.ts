// A schema is about real values: a placeholder is no e-mail address, and has another length. So it parses the real
// ones, and what it makes of them is masked again.

import type { ForStep } from '../core/contracts/common.js';
import { YnuoError } from '../core/errors.js';
import { canonicalJson, isObject, type Json, type JsonObject, textsIn, toJson } from '../core/json.js';
import { checkInputs } from '../define/agents/precheck-request.js';
import { checkAcceptance, rulesOf } from '../platform/expressions/acceptance.js';
import type { Redactor } from '../platform/redaction/redactor.js';
import { placeholdersIn } from '../platform/redaction/restore.js';
import { type Schema, validate } from '../platform/schemas/schema.js';
import type { TaskContext } from './task-context.js';

export async function validateMasked(
  redactor: Redactor,
  schema: Schema,
  masked: Json,
  options?: Parameters<typeof validate>[2],
): ReturnType<typeof validate> {
  const real = await redactor.restore(masked);
  const checked = await validate(schema, real, options);
  if (real === masked) return checked;
  if (!checked.ok) return { ok: false, problems: await redactor.mask(checked.problems) };
  return { ok: true, value: await remask(redactor, toJson(checked.value), real, masked) };
}

/** `checkInputs` for a work order, whose inputs may come from results. */
export async function checkMaskedInputs(
  redactor: Redactor,
  schema: Schema | undefined,
  masked: JsonObject,
  agent: string,
): Promise<JsonObject> {
  if (!schema) return masked;
  const real = await redactor.restore(masked);
  const parsed = await checkInputs(schema, real, agent).catch(async (error) => {
    throw error instanceof YnuoError ? new YnuoError(error.code, await redactor.mask(error.message)) : error;
  });
  return (await remask(redactor, parsed, real, masked)) as JsonObject;
}

/** Masks what a schema made of `real`, which is `masked` restored. A transform's output may no longer look secret. */
export async function remask(redactor: Redactor, parsed: Json, real: Json, masked: Json): Promise<Json> {
  if (real === masked) return parsed;
  if (canonicalJson(parsed) === canonicalJson(real)) return masked;
  const areLists = Array.isArray(parsed) && Array.isArray(masked) && parsed.length === masked.length;
  if (areLists || (isObject(parsed) && isObject(masked) && Object.keys(masked).every((key) => key in parsed))) {
    const fields: [string, Json][] = [];
    for (const [key, inner] of Object.entries(parsed as JsonObject)) {
      const [before = null, hidden = null] = [real, masked].map((value) => (value as JsonObject)[key]);
      if (Object.hasOwn(masked as JsonObject, key)) fields.push([key, await remask(redactor, inner, before, hidden)]);
      else fields.push(...Object.entries(await redactor.maskIncoming({ [key]: inner })));
    }
    return areLists ? fields.map(([, inner]) => inner) : Object.fromEntries(fields);
  }
  const again = await redactor.maskIncoming(parsed);
  const found = new Set(placeholdersIn(again));
  if (placeholdersIn(masked).every((name) => found.has(name))) return again;
  const given = new Set(textsIn(real));
  const derived = textsIn(parsed).filter((text) => !given.has(text));
  const concealed = await redactor.conceal(derived, masked);
  return typeof parsed === 'string' && concealed[0] !== undefined ? concealed[0] : redactor.maskIncoming(parsed);
}

/** Why a result fails its step's acceptance rules, worded to follow "The result …". Undefined if it passes. */
export async function acceptanceFailure(task: TaskContext, input: ForStep, result: Json): Promise<string | undefined> {
  const bindings = await task.stepBindings(input);
  bindings.steps.set(input.step.id, result);
  try {
    // The problems quote the rules, which may hold a caller's secret.
    const rules = await task.redactor.mask(rulesOf(input.step, bindings));
    const problems = checkAcceptance(rules, result, await task.redactor.revealer());
    return problems.length > 0 ? `was not accepted: ${problems.join(' ')}` : undefined;
  } catch (error) {
    if (!(error instanceof YnuoError)) throw error;
    return `could not be checked: ${error.message}`;
  }
}
