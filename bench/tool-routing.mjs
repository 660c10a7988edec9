// Recall and time of tool retrieval on the 528 tools of the Berkeley Function Calling Leaderboard.
//
//   node bench/tool-routing.mjs [DATA_FOLDER]
//
// For the figures with embeddings, set YNUO_EMBEDDING_MODEL and OPENAI_BASE_URL (see support/embedding-server.py).
import { createHash } from 'node:crypto';
import { subscribe } from 'node:diagnostics_channel';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { offerTool } from '../dist/agent/routing/describe-tool.js';
import { toolIndexFor } from '../dist/agent/routing/tool-index.js';
import { resolveEmbeddingModel } from '../dist/platform/model/config.js';

const data = process.env.YNUO_TEST_DATA ?? fileURLToPath(new URL('../../shared/data', import.meta.url));
const read = (file) => readFileSync(join(process.argv[2] ?? join(data, 'tool-routing'), file), 'utf8');
const tools = JSON.parse(read('catalogue.json')).map(({ parameters, ...tool }) => ({ ...tool, input: parameters }));
const queries = read('queries.jsonl')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

// The weights were chosen on one half. It is split by tool, because one tool's queries resemble each other.
const isTuning = ({ expectedTools }) => createHash('sha256').update(expectedTools[0]).digest()[0] % 2 === 0;
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const size = (some) => JSON.stringify(some.map(offerTool)).length;

// Time on the wire is taken out. Building the request and parsing the reply stay in.
let waited = 0;
subscribe('undici:request:create', () => {
  waited -= performance.now();
});
subscribe('undici:request:trailers', () => {
  waited += performance.now();
});

async function search(query, embeddingModel) {
  waited = 0;
  const start = performance.now();
  const found = await toolIndexFor(tools).search(query, { embeddingModel });
  if (found.outage) throw new Error(found.outage);
  return { found: found.tools, waited, ms: performance.now() - start - waited };
}

function recallAt(count, runs) {
  const shares = runs.map(({ expectedTools, found }) => {
    const names = found.slice(0, count).map(({ name }) => name);
    return mean(expectedTools.map((name) => Number(names.includes(name))));
  });
  return mean(shares).toFixed(3);
}

async function measure(title, embeddingModel) {
  const first = await search('warm up', embeddingModel);
  const runs = [];
  for (const query of queries) runs.push({ ...query, ...(await search(query.query, embeddingModel)) });

  console.log(`\n${title} (first search, with indexing: ${Math.round(first.ms + first.waited)} ms)`);
  const halves = { all: runs, tuning: runs.filter(isTuning), 'held out': runs.filter((run) => !isTuning(run)) };
  for (const [name, half] of Object.entries(halves)) {
    const recall = [1, 5, 10, 30].map((count) => `@${count} ${recallAt(count, half)}`).join('  ');
    console.log(`  ${name.padEnd(8)} ${half.length} queries, recall ${recall}`);
  }
  const times = runs.map(({ ms }) => ms).sort((a, b) => a - b);
  const at = (share) => times[Math.floor(times.length * share)].toFixed(2);
  console.log(
    `  ms a query without the embedding call: mean ${mean(times).toFixed(2)}, median ${at(0.5)}, p95 ${at(0.95)}`,
  );
  const sizes = runs.map(({ found }) => size(found.slice(0, 10)));
  const ratio = (characters) => (size(tools) / characters).toFixed(1);
  console.log(
    `  catalogue over the best ten, in characters: mean ${ratio(mean(sizes))}, worst ${ratio(Math.max(...sizes))}`,
  );
}

await measure('Words alone');
const model = resolveEmbeddingModel();
if (model) await measure(`Words and ${model.name}`, model);
