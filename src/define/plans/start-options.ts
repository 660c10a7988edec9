import { createHash } from 'node:crypto';
import type { WorkflowStartOptions } from '@temporalio/client';
import { canonicalJson, clip } from '../../core/json.js';
import { markdownLine, summaryChars } from '../../core/markdown.js';
import { memoChars, workflowTaskTimeout } from '../../core/names.js';
import type { Principal, TaskRequest } from '../../core/task.js';
import { digest } from '../../platform/digest.js';
import { scrub } from '../../platform/redaction/scrub.js';

export interface StartPlace {
  id: string;
  taskQueue: string;
  /** The part of the request that a repeat must share. Default: all of it. */
  identity?: TaskRequest;
}

/** Temporal takes turns between the keys of a queue. A digest fits its 64 bytes, and keeps the ID out of sight. */
export function fairnessKeyOf(principal?: Principal): string | undefined {
  return principal && digest('fairness', principal.id);
}

/** How a task's workflow is started. The memo's `requestHash` tells a repeat of the request from another with its ID. */
export function startOptionsFor(
  request: TaskRequest,
  { id, taskQueue, identity = request }: StartPlace,
): WorkflowStartOptions {
  // A caller that tries again does so in another span.
  const { trace: _, ...asked } = identity;
  const requestHash = createHash('sha256').update(canonicalJson(asked)).digest('hex');
  const goal = request.goal && clip(scrub(request.goal), 120);
  return {
    workflowId: id,
    taskQueue,
    args: [request],
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    workflowTaskTimeout,
    memo: {
      requestHash,
      ...(request.agent && { agent: request.agent }),
      ...(goal && { goal }),
      ...(request.dryRun && { dryRun: true }),
      // Only a worker knows the agent's secrets, so the labels themselves stay out.
      ...(request.labels && { hasLabels: true }),
      ...ownerInMemo(request),
    },
    priority: { priorityKey: request.priority, fairnessKey: fairnessKeyOf(request.principal) },
    staticSummary: markdownLine(
      goal || (request.template ? `Template ${request.template}` : 'A given plan'),
      summaryChars,
    ),
  };
}

/** For `list` and `erase`. A rerun has its source's principal and session, which its request need not state. */
function ownerInMemo({ principal, session, rerun }: TaskRequest): object {
  if (rerun) return {};
  return {
    principal: { id: principal && clip(principal.id, memoChars) },
    session: session === undefined ? null : clip(session, memoChars),
  };
}
