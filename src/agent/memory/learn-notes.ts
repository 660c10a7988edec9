import type { DecisionData } from '../../core/events.js';
import { asText, clip } from '../../core/json.js';
import { hasPlaceholder, placeholders } from '../../platform/redaction/spans.js';
import { type NoteDraft, Notes } from '../../platform/store/notes.js';
import { modelFor } from '../../runtime/ask-model.js';
import { askStructured } from '../../runtime/ask-structured.js';
import { logDecision } from '../../runtime/log-decision.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { type Correction, updateCorrections } from './corrections.js';
import type { LearnRequest } from './learn.js';
import { lessonsFrom } from './lessons.js';
import { preferencesMessages, preferencesSchema, type StatedPreference } from './prompts/preferences.js';
import { rankNotes } from './rank-notes.js';
import { readEventData } from './read-event-data.js';
import { ownerOf } from './settings.js';

const cues =
  /\b(?:prefer\w*|always|never|usually|from now on|from here on|going forward|in (?:the )?future|next time|every time|whenever|by default|remember|keep in mind|call me|no longer|any ?more|allergic|favou?rite|i(?:'d| would)? (?:really )?(?:rather|like(?! to| you)|love|hate|dislike|(?:do not|don['’]t) (?:like|want|eat)))\b|以后|今后|往后|总是|一律|每次|默认|记住|喜欢|偏好|习惯|讨厌|叫我|永远|不要再|别再|过敏/i;
const clauseEnd = /[,;!?\n，。；！？]|\.(?=\s|$)/;
const maxQuoteChars = 300;
const maxPassageChars = 1_000;
const maxPassages = 8;

const maxKnownShown = 20;

export async function learnNotes(task: TaskContext, ended: LearnRequest): Promise<void> {
  const { store, record } = task;
  const { root, path, key, startedAt: at } = record;
  const notes = new Notes(store);
  const owner = ownerOf(record);
  const done = ended.ending.status === 'done';
  const calls = await store.ledger.list(root, path, ['read', 'write']);
  const failures = calls.filter((call) => call.task === key && call.reason);

  const failed = [];
  for (const { tool, args, state } of failures)
    if (state === 'failed') failed.push({ tool, args: await task.load(args) });
  const worked = done ? await withoutSecrets(task, await readEventData<Correction>(store, record, 'correction')) : [];
  await updateCorrections(notes, owner, { at, worked, failed });

  if (ended.ending.status !== 'aborted') {
    const failedTools = failures.map(({ tool }) => tool);
    const lessons = lessonsFrom({
      goal: (await task.redactor.mask(record.goal)).replace(placeholders, ''),
      steps: ended.steps,
      deviations: await trustedDeviations(task, ended, failedTools),
      done,
      toolTexts: failures.slice(-50).map(({ reason }) => reason?.message ?? ''),
    });
    await notes.put(owner, at, await withoutSecrets(task, lessons));
  }
  if (done && path === '' && !record.untrusted) await learnPreferences(task, ended);
}

async function withoutSecrets<Item>(task: TaskContext, items: Item[]): Promise<Item[]> {
  return (await task.redactor.mask(items)).filter((item) => !hasPlaceholder(JSON.stringify(item)));
}

/** The deviations that a model wrote without seeing untrusted text. The others may quote tools and people. */
async function trustedDeviations(
  task: TaskContext,
  ended: LearnRequest,
  failedTools: string[],
): Promise<LearnRequest['deviations']> {
  if (ended.untrusted || task.strangersInConversation.length > 0 || ended.deviations.length === 0) return [];
  if (failedTools.some((name) => task.agent.tools.get(name)?.untrusted)) return [];
  const decisions = await readEventData<DecisionData>(task.store, task.record, 'decision');
  const reflected = decisions.filter(
    ({ role, by }) => ['reflector', 'reviewer', 'judge'].includes(role) && by !== 'rule',
  );
  const causes = new Set(reflected.map(({ reason = '' }) => clip(reason, 200)));
  return ended.deviations.filter(({ cause }) => causes.has(clip(cause, 200)));
}

/** The model sees the user's own words and nothing else of the task. */
async function learnPreferences(task: TaskContext, { background }: LearnRequest): Promise<void> {
  const { store, record } = task;
  const words = [record.goal, ...background.answers.map(({ answer }) => asText(answer))];
  const said = passagesWithCue(await task.redactor.mask(words));
  if (said.length === 0 || !modelFor(task, 'reflector')) return;
  if ((await readEventData(store, record, 'preferences')).length > 0) return;
  const notes = new Notes(store);
  const all = await notes.list(ownerOf(record), ['preference']);
  const related = rankNotes(said.join('\n'), all).map(({ item }) => item);
  const known = [...new Set([...related, ...all])]
    .slice(0, maxKnownShown)
    .map(({ subject, text }) => `${subject}: ${text}`);
  const { preferences } = await askStructured(
    task,
    { role: 'reflector', position: 'learn:preferences', purpose: 'note preferences' },
    { messages: preferencesMessages(said, known), schema: preferencesSchema, name: 'preferences', repairs: 1 },
  );
  const verified = await withoutSecrets(task, verifiedPreferences(preferences, said));
  await notes.put(ownerOf(record), record.startedAt, verified);
  const topics = verified.map(({ subject }) => subject);
  const noted = { action: 'note_preferences', input: { topics }, observation: said.join('\n') };
  await logDecision(task, { position: 'learn:preferences' }, { role: 'memory', by: 'model', ...noted });
  const message = `Preferences noted: ${topics.join(', ') || 'none'}.`;
  await task.log({ key: 'preferences', type: 'preferences', message, data: { topics } });
}

/** The lines that may state a lasting preference. Only they are worth a model call. */
function passagesWithCue(texts: string[]): string[] {
  const lines = texts.flatMap((text) => text.split('\n')).filter((line) => cues.test(line));
  const passages = lines.flatMap((line) =>
    line.length > maxPassageChars ? line.split(/(?<=[.!?] |[。！？])/) : [line],
  );
  return passages.filter((passage) => passage.length <= maxPassageChars && cues.test(passage)).slice(0, maxPassages);
}

function plain(text: string): string {
  return text.replace(/[^\S\n]+/g, ' ').replace(/[‘’]/g, "'");
}

/** The whole clauses that hold the quote, so that a quote cannot leave out a "never" or an "unless". */
function clausesAround(quote: string, said: string): string | undefined {
  const wanted = plain(quote)
    .trim()
    .replace(/[.!。！]$/, '');
  const text = plain(said);
  const escaped = wanted.replace(/[^\p{L}\p{N} ]/gu, (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`);
  const found = wanted.length > 1 && new RegExp(escaped, 'iu').exec(text);
  if (!found) return undefined;
  const before = text.slice(0, found.index).split(clauseEnd).at(-1);
  const [after] = text.slice(found.index + found[0].length).split(clauseEnd, 1);
  return `${before}${found[0]}${after}`.trim();
}

/** Keeps the preferences that the user did state, in the user's own words. */
function verifiedPreferences(stated: StatedPreference[], said: string[]): NoteDraft[] {
  return stated.flatMap(({ topic, quote, everyTask }): NoteDraft[] => {
    const words = topic.toLowerCase().replace(/[\s_-]+/g, ' ');
    const subject = clip(words.trim(), 60);
    const text = quote.length <= maxQuoteChars && said.map((passage) => clausesAround(quote, passage)).find(Boolean);
    if (!subject || !text || text.length > maxQuoteChars) return [];
    return [{ kind: 'preference', subject, text, about: subject, standing: everyTask }];
  });
}
