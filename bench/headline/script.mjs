// A model that makes no mistake, and reads a page again where that failed. It tests the recovery and the judge of the
// benchmark, and says nothing about either loop under a real model.
import { scriptedModel } from 'ynuo/testing';

function plan(id) {
  const steps = [
    { id: `pages${id}`, tool: 'web_collect', forEach: '{{inputs.sources}}', args: { url: '{{item}}' } },
    { id: `table${id}`, tool: 'make_table', args: { pages: `{{steps.pages${id}}}` } },
  ];
  return {
    goals: [{ id: 'compare', text: 'The products are compared in one table' }],
    steps: steps.map((step) => ({ ...step, goal: 'compare' })),
    output: `{{steps.table${id}}}`,
    outputIsAnswer: true,
  };
}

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
  return scriptedModel((request, index) => {
    if (request.schemaName === 'plan') return { json: plan(index) };
    if (request.schemaName === 'reflection') return { json: { action: 'replan', reason: 'A page was not read.' } };
    return reactTurn(request);
  });
}
