// The attachments that a task has from other tasks.
import { fileRef, type StoredAttachment } from '../../platform/store/files.js';
import type { TaskRecord } from '../../platform/store/tasks.js';
import type { SessionTurn } from '../../platform/store/turns.js';
import { attachmentsOf, type TaskContext } from '../../runtime/task-context.js';

const maxEarlier = 50;

/** The latest of the session. Their bytes stay with the tasks that took them. */
export function earlierAttachments(turns: SessionTurn[]): StoredAttachment[] {
  const all = turns.flatMap(({ attachments = [] }, place) =>
    attachments.map((attachment) => ({ ...attachment, turnsAgo: turns.length - place })),
  );
  // Tasks that ran side by side have given out the same handles.
  const uses = new Map<string, number>();
  return all.slice(-maxEarlier).map((attachment) => {
    const count = (uses.get(attachment.id) ?? 0) + 1;
    uses.set(attachment.id, count);
    return count === 1 ? attachment : { ...attachment, id: `${attachment.id}-${count}` };
  });
}

/** A rerun gets copies under the same handles, since its source may be pruned first. */
export async function copyAttachments({ store, record }: TaskContext, source: TaskRecord): Promise<StoredAttachment[]> {
  const copies: StoredAttachment[] = [];
  for (const attachment of attachmentsOf(source, await store.messages.ofTask(source.root))) {
    const file = attachment.turnsAgo ? undefined : await store.files.get(attachment.ref);
    const ref = file ? fileRef(record.root, attachment.ref) : attachment.ref;
    if (file) await store.files.put(ref, file, { principal: record.principal?.id });
    copies.push({ ...attachment, ref });
  }
  return copies;
}
