// A worker with two agents for each variant.
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { serve } from './serve.mjs';
import { reads, writes } from './shop.mjs';
import { chatAgentOf, toolTimeout, variants } from './variants.mjs';

function shopTool(tool, { delivery, signal: fault }) {
  const post = async (path, args, { context, requestId, attempt, deadline, signal }) => {
    const body = JSON.stringify({ shop: context.shop, tool, args, requestId, attempt, deadline, pid: process.pid });
    // The worst case for a stall is a tool that ignores its signal, and so sends when it wakes.
    const response = await fetch(context.url + path, {
      method: 'POST',
      body,
      signal: fault === 'SIGSTOP' ? null : signal,
    });
    const { output, error, retryable } = await response.json();
    if (error) throw new ToolError(error, { retryable });
    return output;
  };
  const common = { name: tool, description: tool, input: { type: 'object' }, timeout: toolTimeout };
  if (tool in reads) return defineTool({ ...common, effect: 'read', run: (...call) => post('/read', ...call) });
  return defineTool({
    ...common,
    delivery,
    // The service applies a write as it arrives.
    settles: 0,
    approval: (_args, { context }) => context.needsApproval,
    async run(...call) {
      // Changes nothing. It lets a fault land between Ynuo's claim of the attempt and the write.
      await post('/begin', ...call);
      return post('/write', ...call);
    },
    ...(delivery === 'at-most-once' && { reconcile: (...call) => post('/outcome', ...call) }),
  });
}

async function onWaiting(wait, { context, signal }) {
  const body = JSON.stringify({ shop: context.shop, wait });
  await (await fetch(`${context.url}/waiting`, { method: 'POST', body, signal })).json();
}

const model = ({ modelUrl }) => ({ name: 'scripted', baseURL: modelUrl });

const agents = Object.entries(variants).flatMap(([name, variant]) => [
  defineAgent({ name, onWaiting, tools: Object.keys({ ...reads, ...writes }).map((tool) => shopTool(tool, variant)) }),
  defineAgent({ name: chatAgentOf(name), onWaiting, model, tools: [shopTool('add_note', variant)] }),
]);

await serve(agents);
