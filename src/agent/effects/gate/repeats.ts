// The same write is made twice only where a caller, the tool or a person says that this is meant.
import type { CallRequest } from '../../../core/contracts/calls.js';
import { YnuoError } from '../../../core/errors.js';
import { isObject } from '../../../core/json.js';
import { toJsonSchema } from '../../../platform/schemas/schema.js';
import { isInDoubt, type LedgerEntry } from '../../../platform/store/effects/ledger.js';
import { RetryLater } from '../../../runtime/retries.js';
import type { TaskContext } from '../../../runtime/task-context.js';
import { fingerprintOf, withPrimaries, writesLike } from '../arguments/call-identity.js';
import type { PreparedCall } from '../arguments/prepare-call.js';
import type { Passage } from './passage.js';

interface Repeats {
  twins?: string[];
  /** Why a person must approve the repeat. */
  askBecause?: string;
}

const twinDelay = 250;

/** No attempt has had its effect, or may have, and another is due. */
export function isUnsent(entry: LedgerEntry | undefined): boolean {
  return !entry || (entry.state === 'retrying' && !entry.uncertain);
}

/** The same write, if it was made for this work order before the order was reassigned or sent back. */
export async function inheritedWrite(
  task: TaskContext,
  { intent, entry }: PreparedCall,
): Promise<LedgerEntry | undefined> {
  const { order, path } = task.record;
  if (entry || intent.effect !== 'write' || !order?.writesDone.length) return undefined;
  const writes = await writesLike(task, intent.tool, await task.load(intent.args));
  return writes.find((write) => write.path.startsWith(order.stepPath) && !write.path.startsWith(path));
}

export async function repeats(passage: Passage): Promise<undefined> {
  const { twins, askBecause } = await checkRepeats(passage.task, passage.request, passage.call);
  passage.twins = twins;
  if (askBecause) passage.demands.unshift({ because: askBecause });
  return undefined;
}

/** Throws where the call is a repeat that nobody meant. */
async function checkRepeats(task: TaskContext, request: CallRequest, call: PreparedCall): Promise<Repeats> {
  const { tool, intent, entry, isInsistent } = call;
  if (!entry && !isInsistent && request.wrongCalls?.includes(intent.fingerprint)) {
    throw new YnuoError(
      'repeated_call',
      `This exact call of ${tool.name} has already failed or been refused, so it was not sent again. Change the arguments, or use another tool.`,
    );
  }
  if (intent.effect !== 'write' || !isUnsent(entry)) return {};
  const { root, rerunOf, isRerunConfirmed } = await task.rootRecord();
  const isMeant = tool.repeatable || (!request.byModel && (!request.revised || request.step.repeat));
  if (isMeant && !rerunOf) return {};

  const { ledger } = task.store;
  const found = await ledger.twinsOf(root, intent, rerunOf);
  const running = found.find(({ state, deadline }) => state === 'sent' && deadline > Date.now());
  if (running && !isMeant) throw new RetryLater(`An equal call of ${tool.name} is running.`, twinDelay);
  const twins = found.map(({ requestId }) => requestId);
  const isSameStep = ({ path, stepId }: LedgerEntry): boolean => path === intent.path && stepId === intent.stepId;
  const redone = found.filter((twin) => twin.root !== root && isSameStep(twin));
  if (!isRerunConfirmed && redone.some(({ item }) => item === intent.item))
    return { twins, askBecause: 'another run of this task has made the same write' };
  if (isMeant) return { twins };

  const equals: LedgerEntry[] = found.filter((twin) => !redone.includes(twin));
  for (const name of withPrimaries(task, tool.name))
    equals.push(...(await writesLike(task, name, await task.load(intent.args))));
  equals.push(...(await twinsButForExtras(task, call)));
  const last = equals
    .filter((twin) => request.byModel || !isSameStep(twin))
    .sort((a, b) => a.sequence - b.sequence)
    .at(-1);
  if (!last) return { twins };
  const earlier = `step "${last.path}${last.stepId}" ${isInDoubt(last) ? 'may have' : 'has already'} called ${last.tool} with these arguments`;
  const isAfterAnother = !isInDoubt(last) && (await ledger.nextWrite(root, { before: 0, after: last.sequence }));
  if (request.byModel && (isInsistent || request.step.repeat || isAfterAnother)) return { twins, askBecause: earlier };
  const remedy = request.args ? 'add "repeat": true to the arguments' : 'give the step "repeat: true"';
  throw new YnuoError(
    'repeated_write',
    `It was not sent, because ${earlier}. Use that result, or ${remedy} if a second call is meant.`,
  );
}

/** Parsed values don't show a repeat with an argument that the tool ignores, if a deploy has changed a default since. */
async function twinsButForExtras(task: TaskContext, { tool, intent, parsed }: PreparedCall): Promise<LedgerEntry[]> {
  const args = await task.load(intent.args);
  if (!isObject(args) || !isObject(parsed) || Object.keys(args).every((name) => name in parsed)) return [];
  const { properties } = toJsonSchema(tool.input, 'input');
  if (!isObject(properties)) return [];
  const used = Object.fromEntries(Object.entries(args).filter(([name]) => name in parsed || name in properties));
  return task.store.ledger.twinsOf(task.record.root, { ...intent, fingerprint: fingerprintOf(tool.name, used) });
}
