// Whose task a run is. Ynuo's client says so in the memo. For other runs, such as those of 0.1.0, the input tells.
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import type { RecordedTask } from '../../core/contracts/record.js';
import type { State } from '../../core/machine/state.js';
import type { TaskRequest } from '../../core/task.js';
import { checkRequest } from '../../define/plans/check-request.js';
import { findRun, readStart } from './list-runs.js';

export interface RunOwner {
  principal?: string;
  session?: string;
}

type Run = Pick<WorkflowExecutionInfo, 'workflowId' | 'runId' | 'memo'>;

/** Reruns of reruns are followed this far, since IDs that were used twice could form a circle. */
const maxSources = 20;

const textOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
/** A long text is cut for the memo. */
const isWhole = (text: unknown): boolean => !textOf(text)?.endsWith('…');

/** Nothing where Temporal can't tell: for a run of another codec, or a sub-agent's that has not begun. */
export async function ownerOf(
  client: Client,
  run: Run,
  { withSession = true, sources = 0 } = {},
): Promise<RunOwner | undefined> {
  const { principal, session, controller } = run.memo ?? {};
  const id = textOf((principal as { id?: unknown } | undefined)?.id);
  const stated = principal && isWhole(id) ? { principal: id, session: textOf(session) } : undefined;
  if (controller || (stated && (!withSession || (session !== undefined && isWhole(session))))) return stated;

  const start = await readStart(client, run);
  if (!start) return stated;
  // A run that was continued has only a part of the request.
  const first = start.isContinued ? await readStart(client, { ...run, runId: start.firstRunId }) : start;
  if (!first) {
    const carried = (start.args[1] as { state?: State } | undefined)?.state?.begun?.profile.principal;
    return stated ?? (isWhole(carried) ? { principal: carried } : undefined);
  }
  const request = first.args[0] as TaskRequest | undefined;
  const own = { principal: textOf(request?.principal?.id), session: textOf(request?.session) };
  const sourceId = textOf(request?.rerun?.of);
  if (sourceId === undefined) return own;
  const source = sources < maxSources ? await findRun(client, sourceId) : undefined;
  const inherited = (source && (await ownerOf(client, source, { withSession, sources: sources + 1 }))) ?? stated;
  if (!inherited && own.principal === undefined) return undefined;
  return { principal: own.principal ?? (stated ?? inherited)?.principal, session: own.session ?? inherited?.session };
}

/** For a run that the store doesn't show. Ynuo's client says in the memo whether its input is worth reading. */
export async function labelsOf(
  client: Client,
  run: Run,
  sources = 0,
): Promise<Pick<RecordedTask, 'labels' | 'dryRun'>> {
  const { hasLabels, dryRun, session } = run.memo ?? {};
  const stated = { dryRun: dryRun ? (true as const) : undefined };
  if (session !== undefined && !hasLabels) return stated;
  const start = await readStart(client, run);
  const first = start?.isContinued ? await readStart(client, { ...run, runId: start.firstRunId }) : start;
  const request = checked(first?.args[0]);
  const source = request.rerun && sources < maxSources ? await findRun(client, request.rerun.of) : undefined;
  const inherited = source && (await labelsOf(client, source, sources + 1));
  return {
    labels: request.labels ?? inherited?.labels,
    dryRun: (request.dryRun ?? stated.dryRun ?? inherited?.dryRun) ? true : undefined,
  };
}

/** A plain Temporal client may have sent anything. */
function checked(request: unknown): TaskRequest {
  try {
    return checkRequest(request);
  } catch {
    return {};
  }
}

export async function principalOf(client: Client, run: Run): Promise<string | undefined> {
  return (await ownerOf(client, run, { withSession: false }))?.principal;
}
