import { searchNotes } from '../../agent/memory/search-notes.js';
import { YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import { resolveEmbeddingModel } from '../../platform/model/config.js';
import { scrub } from '../../platform/redaction/scrub.js';
import { LearnedTemplates } from '../../platform/store/learned-templates.js';
import { type Note, Notes } from '../../platform/store/notes.js';
import { type Owner, ownerKey } from '../../platform/store/owners.js';
import type { Store } from '../../platform/store/store.js';
import { forgetTurns } from '../../platform/store/turns.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { existingStore } from '../access/store.js';
import { checkAction, describeOwner, matchesOwner, type OwnerOptions } from '../arguments/owner.js';
import { type ConfigOption, findConfig } from '../project/config.js';

interface Options extends ConfigOption, OwnerOptions {
  all?: boolean;
  json?: boolean;
}

export default async function memory(action: string, words: string[], options: Options): Promise<void> {
  checkAction('memory', action, ['list', 'search', 'forget']);
  if (action === 'search' && words.length === 0) {
    throw new YnuoError('bad_usage', 'Say what to search for, as in: ynuo memory search aisle seat');
  }
  const store = await existingStore();
  const chosen = store ? (await new Notes(store).all()).filter((entry) => matchesOwner(entry, options)) : [];
  if (action === 'forget') return options.all ? forgetAll(store, words, options) : forget(store, chosen, words);

  const shown = store && action === 'search' ? await search(store, chosen, words.join(' '), options) : chosen;
  if (options.json) return printJson(shown.map((entry) => ({ ...entry, at: new Date(entry.at).toISOString() })));
  if (shown.length === 0) return note('No notes.');
  await print(
    shown
      .map((entry) => `${entry.id}  ${entry.kind.padEnd(10)}  ${describeOwner(entry)}: ${oneLine(entry.text)}`)
      .join('\n'),
  );
}

/** Each owner's notes are searched apart, as a task of that owner would. */
async function search(store: Store, notes: Note[], query: string, options: Options): Promise<Note[]> {
  const agents = (await findConfig(options))?.agents ?? [];
  for (const agent of agents) agents.push(...(agent.team ?? []).filter((member) => !agents.includes(member)));
  const results: Note[] = [];
  for (const [key, { agent }] of new Map(notes.map((entry) => [ownerKey(entry), entry]))) {
    const model = resolveEmbeddingModel(agents.find(({ name }) => name === agent)?.embeddingModel);
    const { found, outage } = await searchNotes(
      query,
      notes.filter((entry) => ownerKey(entry) === key),
      { store, model },
    );
    if (outage) note(`Searched by words alone: ${scrub(outage)}`);
    results.push(...found);
  }
  return results;
}

async function forget(store: Store | undefined, notes: Note[], ids: string[]): Promise<void> {
  if (ids.length === 0)
    throw new YnuoError('bad_usage', 'Name the notes to forget by their IDs, or pass --all with --agent.');
  const unknown = ids.find((id) => !notes.some((entry) => entry.id === id));
  if (!store || unknown !== undefined) {
    throw new YnuoError('unknown_note', `There is no note ${quote(unknown ?? '')}. "ynuo memory list" shows the IDs.`);
  }
  await new Notes(store).remove(ids);
  note(`Forgot ${ids.join(', ')}.`);
}

async function forgetAll(store: Store | undefined, ids: string[], { agent, principal }: Options): Promise<void> {
  if (agent === undefined || ids.length > 0) {
    throw new YnuoError('bad_usage', '--all takes no IDs. It needs --agent, and --principal where the tasks had one.');
  }
  if (!store) return note('Nothing is stored.');
  const owner = { agent, principal };
  const [notes, templates] = [new Notes(store), new LearnedTemplates(store)];
  // Without a principal, those of every context.
  const isTheirs = (entry: Owner): boolean => entry.agent === agent && entry.principal === principal;
  const kept = (await notes.all()).filter(isTheirs);
  const learned = (await templates.list()).filter(isTheirs);
  for (const { id } of kept) await notes.remove([id]);
  for (const { id } of learned) await templates.remove(id);
  const turns = await forgetTurns(store, owner);
  const whose = principal === undefined ? `${describeOwner(owner)} without a principal` : describeOwner(owner);
  note(`Forgot of ${whose}: ${kept.length} notes, ${learned.length} templates, ${turns} session turns.`);
}
