// Runs Ynuo's timed jobs on the model that the environment names, and writes what it replies to replies.json.
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { fourChains, oneChain } from './jobs/dependent-calls.mjs';
import { jobKey, kindOf, repliesFile } from './support/replies.mjs';
import { withRig } from './support/rig.mjs';

const { OPENAI_BASE_URL: baseUrl, OPENAI_API_KEY: key, YNUO_MODEL: model } = process.env;
if (!baseUrl || !model) {
  console.error('This needs a model. Set OPENAI_BASE_URL and YNUO_MODEL, and OPENAI_API_KEY if the server needs one.');
  process.exit(2);
}

/** Not with `fetch`, which gives up on a reply after five minutes. */
async function complete({ stream, stream_options, ...body }) {
  const url = new URL(`${baseUrl.replace(/\/$/, '')}/chat/completions`);
  const headers = { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) };
  const response = await new Promise((resolve, reject) => {
    const request = (url.protocol === 'https:' ? https : http).request(url, { method: 'POST', headers }, resolve);
    request.on('error', reject).end(JSON.stringify({ ...body, model }));
  });
  const { choices, error } = await json(response);
  if (!choices) throw new Error(`the model answered ${response.statusCode}: ${error?.message}`);
  return choices[0].message;
}

const jobs = {};
let replies;
async function answer(body) {
  const { content, tool_calls: calls } = await complete(body);
  if (calls?.length)
    return { toolCalls: calls.map((call) => ({ name: call.function.name, args: call.function.arguments })) };
  replies[kindOf(body)] = [...(replies[kindOf(body)] ?? []), content];
  return { text: content };
}

process.on('SIGINT', () => process.exit(130));
process.on('SIGTERM', () => process.exit(143));
await withRig(async (rig) => {
  const ynuo = await rig.spawn('ynuo');
  for (const { chains, length } of [oneChain, fourChains]) {
    replies = {};
    const { modelCalls, planTokens } = await ynuo.run({ chains, length, toolMs: 200 });
    jobs[jobKey({ chains, length })] = replies;
    console.log(`${jobKey({ chains, length })}: ${modelCalls} model calls, and ${planTokens} tokens of plan`);
  }
}, answer);
writeFileSync(repliesFile, `${JSON.stringify({ writtenBy: model, jobs }, null, 2)}\n`);
