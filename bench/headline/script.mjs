// A model that makes no mistake, and reads a page again where that failed. It tests the recovery and the judge of the
// benchmark, and says nothing about either loop under a real model.
import { scriptedModel } from 'ynuo/testing';

const plan = { code: ['pages = inputs.sources.map(url => web_collect({url}))', "return '' + make_table({pages})"] };

function reactTurn({ body, text }) {
  const sources = JSON.parse(text.match(/\{"sources":\[.*?\]\}/)[0]).sources;
  const calls = body.messages.flatMap((message) => message.tool_calls ?? []);
  const resultOf = ({ id }) =>
    body.messages.find((message) => message.tool_call_id === id).content.match(/^<data.*>\n(.*)\n<\/data>$/s)?.[1];
  const table = calls.find((call) => call.function.name === 'make_table');
  if (table) return resultOf(table);

  const pages = sources.map((url) => {
    const latest = calls.findLast((call) => JSON.parse(call.function.arguments).url === url);
    return latest && resultOf(latest);
  });
  const unread = sources.filter((_, index) => !pages[index]);
  if (unread.length > 0) return { toolCalls: unread.map((url) => ({ name: 'web_collect', args: { url } })) };
  return { toolCalls: [{ name: 'make_table', args: { pages: pages.map((page) => JSON.parse(page)) } }] };
}

export function startScript() {
  return scriptedModel((request) => {
    if (request.schemaName === 'plan') return { json: plan };
    if (request.schemaName === 'reflection') return { json: { action: 'replan', reason: 'A page was not read.' } };
    return reactTurn(request);
  });
}
