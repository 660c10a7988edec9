// Which masked values a tool gets back in its arguments.

import type { CallRequest } from '../../../core/contracts/calls.js';
import { YnuoError } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import { fromModel } from '../../../core/plans/taint.js';
import type { Tool } from '../../../define/tools/tool.js';
import { placeholdersIn, restoreWith } from '../../../platform/redaction/restore.js';
import { type Masked, staysInItsField } from '../../../platform/redaction/vault.js';
import { validate } from '../../../platform/schemas/schema.js';
import type { LedgerEntry } from '../../../platform/store/effects/ledger.js';
import type { TaskContext } from '../../../runtime/task-context.js';

const placeholdersNamed = 5;

function mayHave({ unmask }: Tool, masked: Masked): boolean {
  return masked.class === 'literal' || (unmask ?? masked.class === 'guessed');
}

function list(placeholders: string[]): string {
  const rest = placeholders.length - placeholdersNamed;
  return placeholders.slice(0, placeholdersNamed).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** What the placeholders in the arguments stand for. Most calls have none, and cost no look-up. */
async function maskedIn(task: TaskContext, args: Json): Promise<Map<string, Masked>> {
  const names = placeholdersIn(args);
  const entries = names.length > 0 ? await task.redactor.entries() : undefined;
  return new Map(names.flatMap((name) => entries?.get(name) ?? []).map((masked) => [masked.placeholder, masked]));
}

/** The arguments with the real values that this tool may have in place of their placeholders. */
export async function unmaskArguments(task: TaskContext, tool: Tool, stated: Json): Promise<Json> {
  // A caller's own values come unmasked.
  const args = tool.unmask === false ? await task.redactor.mask(stated) : stated;
  const allowed = new Map([...(await maskedIn(task, args))].filter(([, masked]) => mayHave(tool, masked)));
  if (allowed.size === 0) return args;
  const given = restoreWith(args, ({ placeholder }) => allowed.get(placeholder));
  if (![...allowed.values()].some(({ isNumber }) => isNumber) || (await validate(tool.input, given)).ok) return given;
  // A placeholder doesn't show that it stands for a number, so it may have been put where text belongs.
  return restoreWith(args, ({ placeholder }) => {
    const masked = allowed.get(placeholder);
    return masked && { ...masked, isNumber: false };
  });
}

/** The placeholders of masked values that the tool gets as placeholders. */
export async function withheldFrom(task: TaskContext, tool: Tool, stated: Json): Promise<Masked[]> {
  const args = tool.unmask === false ? await task.redactor.mask(stated) : stated;
  return [...(await maskedIn(task, args)).values()].filter((masked) => !mayHave(tool, masked));
}

/** Such a write would either leak a value or put a placeholder in its place, so the tool must say which. */
export function refusePlaceholders(tool: Tool, withheld: Masked[]): void {
  if (tool.effect === 'read' || tool.unmask === false || withheld.length === 0) return;
  const isCredential = withheld.some((masked) => masked.class === 'known');
  throw new YnuoError(
    isCredential ? 'masked_credential' : 'masked_value',
    `${tool.name} was not called, because it would write the placeholder of a ${isCredential ? 'credential' : 'masked value'}: ${list(withheld.map(({ placeholder }) => placeholder))}. Leave that out, or give the tool \`unmask: true\` for the real value or \`unmask: false\` for the placeholder.`,
  );
}

/** Whether a model had a hand in this call, after it had read untrusted content or a user's own words. */
function mayBeSteered(task: TaskContext, { taint }: CallRequest, { origins }: LedgerEntry): boolean {
  const taints = [taint?.whole, ...(taint?.steps ?? []).map((step) => step.taint)];
  if (task.agent.definition.approveAfterUntrusted === false || !taints.some((one) => one?.includes(fromModel)))
    return false;
  return task.hasUsersWords || (origins ?? []).some(({ untrusted }) => untrusted);
}

/** Says why a person must approve the values that the call restores. Even a read can carry a secret away. */
export async function whyRestoringNeedsApproval(
  task: TaskContext,
  request: CallRequest,
  { tool, stated, intent }: { tool: Tool; stated: Json; intent: LedgerEntry },
): Promise<string | undefined> {
  const entries = await maskedIn(task, stated);
  if (entries.size === 0 || !mayBeSteered(task, request, intent)) return undefined;
  const moved = new Set<string>();
  restoreWith(stated, ({ placeholder, text, field, inJsonText }) => {
    const masked = entries.get(placeholder);
    if (!masked || !mayHave(tool, masked) || masked.class === 'literal' || masked.class === 'unclassed') return;
    // A field of a JSON text is no field of the tool's.
    if (inJsonText || !staysInItsField(placeholder, text, field, entries)) moved.add(placeholder);
    return undefined;
  });
  if (moved.size === 0) return undefined;
  return `${tool.name} needs approval, because it would get the real value of ${list([...moved])}, and a model chose this call after reading untrusted content.`;
}
