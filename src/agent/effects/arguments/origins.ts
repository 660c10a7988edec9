// Where each argument of a call came from, and what decided that it is made.
import type { CallRequest } from '../../../core/contracts/calls.js';
import { formatPath } from '../../../core/field-paths.js';
import { isObject, type Json } from '../../../core/json.js';
import { pathsReadBy } from '../../../core/plans/references.js';
import { fromModel, type Taint } from '../../../core/plans/taint.js';
import type { Origin } from '../../../core/task.js';
import type { TaskContext } from '../../../runtime/task-context.js';

const originsKept = 40;

/** An argument that the plan simply states has no origin, unless a stranger may have shaped the plan. */
export function originsOf(task: TaskContext, { step, args, taint }: CallRequest, stated: Json): Origin[] | undefined {
  const origins = new Map<string, Origin>();
  const add = (argument: string | undefined, from: string, given?: Taint): void => {
    const untrusted = [...new Set(given?.flatMap((one) => (one === fromModel ? task.strangersInConversation : one)))];
    if (from === 'plan' && untrusted.length === 0) return;
    origins.set(`${argument} ${from}`, { argument, from, ...(untrusted.length > 0 && { untrusted }) });
  };
  const addReferences = (argument: string | undefined, value: unknown): void => {
    for (const read of pathsReadBy(value)) {
      const isItem = read[0] === 'item' || read[0] === 'index';
      const isOwnItem = isItem && step.forEach !== undefined && value !== step.forEach;
      const path = isItem && !isOwnItem ? ['steps', step.group ?? '', ...read] : read;
      const [root, id] = path;
      if (isOwnItem) addReferences(argument, step.forEach);
      else add(argument, formatPath(path), taint?.steps?.find((one) => root === 'steps' && one.id === id)?.taint);
    }
  };
  const planned = 'tool' in step && !args ? step.args : undefined;
  for (const name of isObject(stated) ? Object.keys(stated) : []) {
    if (args) add(name, 'model', taint?.whole);
    else addReferences(name, isObject(planned) ? planned[name] : planned);
    if (!args) add(name, 'plan', taint?.whole);
  }
  add(undefined, args ? 'model' : 'plan', taint?.whole);
  const inGroup = step.group === undefined ? undefined : `{{${formatPath(['steps', step.group])}}}`;
  if (!args) for (const deciding of [step.when, step.forEach, inGroup]) addReferences(undefined, deciding);
  for (const gate of taint?.steps ?? []) if (gate.isGate) add(undefined, formatPath(['steps', gate.id]), gate.taint);
  const byWeight = [...origins.values()].sort((a, b) => Number(!a.untrusted) - Number(!b.untrusted));
  return byWeight.length > 0 ? byWeight.slice(0, originsKept) : undefined;
}

/** Words that follow "because", where a stranger's value is in the call or chose it. */
export function describeStrangers(origins: Origin[] = []): string | undefined {
  const tainted = origins.filter(({ untrusted }) => untrusted);
  const sources = (some: Origin[]): string =>
    [...new Set(some.flatMap(({ untrusted = [] }) => untrusted))].join(' and ');
  const byModel = tainted.filter(({ from }) => from === 'model' || from === 'plan');
  if (byModel.length > 0) {
    const names = byModel.flatMap(({ argument }) => (argument === undefined ? [] : [`"${argument}"`]));
    const what = names.length > 0 ? `this call, and ${names.slice(0, 10).join(', ')},` : 'this call';
    return `${what} ${names.length > 0 ? 'were' : 'was'} chosen after reading untrusted content from ${sources(byModel)}`;
  }
  const inArguments = tainted.filter(({ argument }) => argument !== undefined);
  const phrases = (inArguments.length > 0 ? inArguments : tainted).slice(0, 5).map((origin) => {
    const role = origin.argument === undefined ? 'it was decided by' : `its argument "${origin.argument}" comes from`;
    return `${role} ${origin.from}, which has untrusted content from ${sources([origin])}`;
  });
  return phrases.join(', and ') || undefined;
}
