// What long-term memory recalls, and what it rightly does not, on the memory data of the Berkeley Function Calling
// Leaderboard. Every message is stored as a note, and every question goes through the recall that a task uses.
// Recall's thresholds were chosen on these same questions, so expect lower figures on others.
//
//   node bench/memory-recall.mjs [DATA_FOLDER]
//
// For the figures with embeddings, set YNUO_EMBEDDING_MODEL and OPENAI_BASE_URL (see support/embedding-server.py).
import { randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { recall } from '../dist/agent/memory/recall.js';
import { Notes } from '../dist/platform/store/memory/notes.js';
import { openStore } from '../dist/platform/store/store.js';
import { TaskContext } from '../dist/runtime/task-context.js';

const data = process.env.YNUO_TEST_DATA ?? fileURLToPath(new URL('../../shared/data', import.meta.url));
const read = (file) =>
  readFileSync(join(process.argv[2] ?? join(data, 'memory-recall'), file), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const memories = read('memories.jsonl');
const questions = read('questions.jsonl');
const { unrelated, shortNotes } = JSON.parse(readFileSync(new URL('memory-recall.json', import.meta.url), 'utf8'));

const home = mkdtempSync(join(tmpdir(), 'ynuo-bench-'));
const store = await openStore(home);
const keep = (principal, notes) =>
  new Notes(store).put(
    { agent: 'bench', principal },
    Date.now(),
    notes.map((note) => ({ kind: 'preference', ...note })),
  );
const asNote = ({ id, text }) => ({ subject: id, text });

async function recalled(principal, query, tries = 5) {
  const key = randomUUID();
  const record = { key, root: key, taskId: key, path: '', agent: 'bench', principal: { id: principal } };
  const { notes } = await recall(new TaskContext({ store }, record, { definition: { memory: true } }), query);
  const [{ message }] = await store.events.read(key);
  if (!message.includes('Words alone')) return notes;
  // On a slow server, embedding all notes takes more than one recall.
  if (tries === 1) throw new Error(message);
  return recalled(principal, query, tries - 1);
}

async function measure(label, cases, passes) {
  let passed = 0;
  for (const item of cases) if (await passes(item)) passed += 1;
  console.log(`${label}: ${passed}/${cases.length} = ${(passed / cases.length).toFixed(3)}`);
}

const has = (notes, text) => notes.some((note) => note.endsWith(text));
const finds = async (principal, { question, evidence }) => {
  const notes = await recalled(principal, question);
  return memories.some(({ id, text }) => evidence.includes(id) && has(notes, text));
};
const isSilent = async (principal, query) => (await recalled(principal, query)).length === 0;

try {
  console.log(`Embedding model: ${process.env.YNUO_EMBEDDING_MODEL || 'none, words alone'}`);
  await keep('all', memories.map(asNote));
  await measure('Recall at 5, all messages in one memory', questions, (item) => finds('all', item));
  for (const [kind, queries] of Object.entries(unrelated)) {
    await measure(`Nothing recalled, unrelated (${kind})`, queries, (query) => isSilent('all', query));
  }

  const scenarios = [...new Set(memories.map(({ scenario }) => scenario))];
  for (const name of scenarios) await keep(name, memories.filter(({ scenario }) => scenario === name).map(asNote));
  await measure('Recall at 5, a memory for each scenario', questions, (item) => finds(item.scenario, item));
  // Scenarios share subjects, such as mornings and family, so not every note recalled here is off the point.
  const crossed = questions.flatMap(({ question, scenario }) =>
    scenarios.filter((name) => name !== scenario).map((name) => [name, question]),
  );
  await measure("Nothing recalled, another scenario's memory", crossed, (pair) => isSilent(...pair));

  await keep(
    'short',
    shortNotes.map(({ topic, text }) => ({ subject: topic, about: topic, text })),
  );
  const goals = shortNotes.flatMap(({ text, goals }) => goals.map((goal) => ({ goal, text })));
  await measure('Short notes: recalled for a goal', goals, async ({ goal, text }) =>
    has(await recalled('short', goal), text),
  );
  await measure('Short notes: nothing recalled, unrelated', Object.values(unrelated).flat(), (query) =>
    isSilent('short', query),
  );
} finally {
  await store.close();
  rmSync(home, { recursive: true });
}
