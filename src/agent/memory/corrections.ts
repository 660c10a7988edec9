import { canonicalJson, clip, type Json } from '../../core/json.js';
import { digest } from '../../platform/digest.js';
import type { NoteDraft, Notes } from '../../platform/store/notes.js';
import type { Owner } from '../../platform/store/owners.js';

export type Correction = NonNullable<NoteDraft['correction']>;

/** A correction expires, because the original arguments may become right again without any call failing. */
const lifetimeMs = 30 * 24 * 3_600_000;
const maxArgumentChars = 4_000;

function callKey(tool: string, args: Json): string {
  return digest(tool, args);
}

function noteOn(correction: Correction): NoteDraft {
  const { tool, from, to } = correction;
  const text = `${tool}: ${clip(canonicalJson(from), 300)} becomes ${clip(canonicalJson(to), 300)}`;
  return { kind: 'arguments', subject: callKey(tool, from), text, correction };
}

export async function findCorrection(notes: Notes, owner: Owner, tool: string, args: Json): Promise<Json | undefined> {
  const note = await notes.find(owner, { kind: 'arguments', subject: callKey(tool, args) });
  return note && Date.now() - note.at < lifetimeMs ? note.correction?.to : undefined;
}

/** Stores corrections that worked. An older one is updated if its result was corrected, or dropped if that failed. */
export async function updateCorrections(
  notes: Notes,
  owner: Owner,
  { at, worked, failed }: { at: number; worked: Correction[]; failed: { tool: string; args: Json }[] },
): Promise<void> {
  if (worked.length + failed.length === 0) return;
  const fresh = worked.filter(
    ({ from, to }) => canonicalJson(from) !== canonicalJson(to) && canonicalJson([from, to]).length <= maxArgumentChars,
  );
  const moves = new Map(fresh.map(({ tool, from, to }) => [callKey(tool, from), to]));
  const targets = new Set(fresh.map(({ tool, to }) => callKey(tool, to)));
  const broken = new Set(failed.map(({ tool, args }) => callKey(tool, args)));
  const forgotten: string[] = [];
  const followed: Correction[] = [];
  for (const { id, subject, correction } of await notes.list(owner, ['arguments'])) {
    if (!correction || moves.has(subject)) continue;
    const target = callKey(correction.tool, correction.to);
    const to = moves.get(target);
    if (targets.has(subject) || (to === undefined && broken.has(target))) forgotten.push(id);
    else if (to !== undefined) followed.push({ ...correction, to });
  }
  await notes.remove(forgotten);
  await notes.put(owner, at, [...followed, ...fresh].map(noteOn));
}
