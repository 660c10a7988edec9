// The reasons that `erase` gives for data that it could not remove.
import type { Client } from '@temporalio/client';
import type { Reason } from '../core/errors.js';
import { quote } from '../core/suggest.js';
import type { RunDeleter } from './delete-runs.js';
import type { WorkflowFinder } from './erase-search.js';

interface Findings {
  finder: WorkflowFinder;
  deleter: RunDeleter;
  otherNamespaces: Set<string>;
  usedResources: boolean;
  areRunsGone: boolean;
}

const archivalEnabled = 2;

export async function unreachedOf(client: Client, findings: Findings): Promise<Reason[]> {
  const { finder, deleter, otherNamespaces, usedResources, areRunsGone } = findings;
  const { config } = await client.workflowService.describeNamespace({ namespace: client.options.namespace });
  const otherQueues = [...finder.otherQueues].filter((queue) => !finder.queues.has(queue));
  const reasons: (Reason | false)[] = [
    otherNamespaces.size > 0 && {
      code: 'other_namespace',
      message: `The store has tasks of the principal from other namespaces: ${[...otherNamespaces].map(quote).join(', ')}. Erase them there too.`,
    },
    otherQueues.length > 0 && {
      code: 'other_queue',
      message: `Task queues that may have another store have tasks of the principal: ${otherQueues.map(quote).join(', ')}. Erase them with each of those queues too.`,
    },
    finder.unreadable.size > 0 && {
      code: 'unreadable_workflows',
      message: `It is unknown whose ${finder.unreadable.size} of the workflows are. Erase again with the dataConverter that wrote them.`,
    },
    deleter.refused.size > 0 && {
      code: 'deletion_refused',
      message: `Temporal refused to delete ${deleter.refused.size} of the workflows. Erase again with credentials that may delete them.`,
    },
    !areRunsGone && {
      code: 'deletion_pending',
      message: 'Temporal has agreed to delete the workflows, but still has some. Erase again later to check.',
    },
    [config?.historyArchivalState, config?.visibilityArchivalState].includes(archivalEnabled) && {
      code: 'archived_workflows',
      message: "The namespace archives ended workflows. Remove the principal's from the archive yourself.",
    },
    usedResources && {
      code: 'shared_resources',
      message:
        "The histories of resources, which all principals share, name the tasks' IDs until Temporal's retention ends.",
    },
  ];
  return reasons.filter((reason) => reason !== false);
}
