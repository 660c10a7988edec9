// `memory` and `templates`: what agents have noted and learned.

import { searchNotes } from '../../agent/memory/search-notes.js';
import { describePattern, exportTemplate } from '../../agent/memory/templates.js';
import { YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import { withTeams } from '../../define/agents/define-agent.js';
import { resolveEmbeddingModel } from '../../platform/model/config.js';
import { scrub } from '../../platform/redaction/scrub.js';
import {
  type LearnedTemplate,
  LearnedTemplates,
  type TemplateStatus,
} from '../../platform/store/memory/learned-templates.js';
import { type Note, Notes } from '../../platform/store/memory/notes.js';
import { type Owner, ownerKey } from '../../platform/store/owners.js';
import { forgetTurns } from '../../platform/store/sessions/messages.js';
import type { Store } from '../../platform/store/store.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { oneLine, toJson } from '../../platform/terminal/text.js';
import { existingStore } from '../access/store.js';
import { checkAction } from '../arguments/values.js';
import { type ConfigOption, findConfig } from '../project/config.js';

interface OwnerOptions {
  agent?: string;
  principal?: string;
}

function matchesOwner(owner: Owner, { agent = owner.agent, principal = owner.principal }: OwnerOptions): boolean {
  return owner.agent === agent && owner.principal === principal;
}

function describeOwner({ agent, principal, context }: Owner): string {
  if (context !== undefined) return oneLine(`${agent} in context ${context.slice(0, 8)}`);
  return oneLine(principal === undefined ? agent : `${agent} for ${principal}`);
}

interface MemoryOptions extends ConfigOption, OwnerOptions {
  all?: boolean;
  json?: boolean;
}

export async function memory(action: string, words: string[], options: MemoryOptions): Promise<void> {
  checkAction('memory', action, ['list', 'search', 'forget']);
  if (action === 'search' && words.length === 0) {
    throw new YnuoError('bad_usage', 'Say what to search for, as in: ynuo memory search aisle seat');
  }
  const store = await existingStore();
  const chosen = store ? await new Notes(store).all(options) : [];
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
async function search(store: Store, notes: Note[], query: string, options: MemoryOptions): Promise<Note[]> {
  const agents = withTeams((await findConfig(options))?.agents ?? []);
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

async function forgetAll(store: Store | undefined, ids: string[], { agent, principal }: MemoryOptions): Promise<void> {
  if (agent === undefined || ids.length > 0) {
    throw new YnuoError('bad_usage', '--all takes no IDs. It needs --agent, and --principal where the tasks had one.');
  }
  if (!store) return note('Nothing is stored.');
  const owner = { agent, principal };
  const [notes, templates] = [new Notes(store), new LearnedTemplates(store)];
  // Without a principal, those of every context.
  const isTheirs = (entry: Owner): boolean => entry.agent === agent && entry.principal === principal;
  const kept = (await notes.all(owner)).filter(isTheirs);
  const learned = (await templates.list()).filter(isTheirs);
  for (const { id } of kept) await notes.remove([id]);
  for (const { id } of learned) await templates.remove(id);
  const turns = await forgetTurns(store, owner);
  const whose = principal === undefined ? `${describeOwner(owner)} without a principal` : describeOwner(owner);
  note(`Forgot of ${whose}: ${kept.length} notes, ${learned.length} templates, ${turns} session turns.`);
}

interface TemplateOptions extends OwnerOptions {
  name?: string;
  json?: boolean;
}

const meanings: Record<TemplateStatus, string> = {
  active: 'in use; it only reads',
  pending: 'it could write, so it is used only once accepted',
  accepted: 'in use; a person accepted it',
  demoted: 'not in use; a task that ran it failed or needed the planner',
  lapsed: 'not in use; one of its tools has changed',
};

function summaryOf(template: LearnedTemplate): object {
  const { id, agent, principal, context, status, writes, pattern, at } = template;
  return {
    id,
    agent,
    principal,
    context,
    status,
    writes,
    goal: describePattern(pattern),
    at: new Date(at).toISOString(),
  };
}

function lineOf(template: LearnedTemplate): string {
  return `${template.id}  ${template.status.padEnd(8)}  ${describeOwner(template)}: ${oneLine(describePattern(template.pattern))}`;
}

export async function templates(action: string, id: string | undefined, options: TemplateOptions): Promise<void> {
  checkAction('templates', action, ['list', 'show', 'accept', 'export', 'remove']);
  const store = await existingStore();
  const table = store && new LearnedTemplates(store);
  if (action === 'list') {
    const chosen = ((await table?.list()) ?? []).filter((template) => matchesOwner(template, options));
    if (options.json) return printJson(chosen.map(summaryOf));
    return chosen.length === 0 ? note('No learned templates.') : print(chosen.map(lineOf).join('\n'));
  }

  if (id === undefined) throw new YnuoError('bad_usage', `Name the template, as in: ynuo templates ${action} ID`);
  const template = await table?.get(id);
  if (!table || !template) {
    throw new YnuoError(
      'unknown_template',
      `There is no learned template ${quote(id)}. "ynuo templates list" shows the IDs.`,
    );
  }
  const { plan, status } = template;
  switch (action) {
    case 'show':
      if (options.json) return printJson({ ...summaryOf(template), plan });
      return print(`${lineOf(template)}\nIt is ${status}: ${meanings[status]}.\n${toJson(plan, 2)}`);
    case 'export':
      return print(toJson(exportTemplate(template, options.name ?? `learned-${id}`), 2));
    case 'accept':
      if (status === 'lapsed') {
        throw new YnuoError('template_lapsed', `A tool of ${id} has changed. Run a like goal to learn it afresh.`);
      }
      await table.setStatus(id, 'accepted');
      return note(`Accepted ${id}. Permissions and approvals still apply to its steps.`);
    default:
      await table.remove(id);
      return note(`Removed ${id}.`);
  }
}
