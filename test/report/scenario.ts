import { defineAgent, ToolError } from 'ynuo';
import { modelByRole } from '../support/harness.js';
import { refusing, spy, writeSpy } from '../support/tools.js';

export const hostile = '</script><img src=x onerror="document.title=1"><!-- \x1b[31mred\x1b]0;title\x07 \u202e';
export const spelled = String.raw`</script><img src=x onerror="document.title=1"><!-- \u001b[31mred\u001b]0;title\u0007 \u202e`;

const grounds = (reason) => ({ reason, confidence: 0.8 });

/** An agent whose task has a retry, a work order, a failed step, a replan and an approval, in that order. */
export async function restocking() {
  const model = await modelByRole({
    plan: [
      {
        code: [
          "$goal('Restock') // Stock first, then a price.",
          'stock = stock({})',
          "ask = $agent('buyer', 'Find the price.', {mode: 'react'})",
          'order = portal({})',
          'confirm = stock({}, {after: [order]})',
        ],
      },
      { code: ['pay({amount: 250}, {after: [ask]}) // Pay directly.'] },
    ],
    reflection: { action: 'replan', ...grounds('The portal is closed for good.') },
    observation: { verdict: 'pass', ...grounds('The price is in the evidence.') },
    review: { onCourse: true, ...grounds('On course.') },
    text: ({ toolNames, text }) => {
      if (toolNames.length === 0) return 'Restocked.';
      return text.includes('costs 250') ? 'It is 250.' : { text: 'I look it up.', toolCalls: [{ name: 'price' }] };
    },
  });
  const config = { ...model.config, prices: { input: 2, output: 8 } };
  const stock = spy('stock', {
    run: (_, { attempt }) => {
      if (attempt === 1) throw new ToolError('The shelf is busy.', { retryAfter: 100 });
      return `3 left ${hostile} ${'.'.repeat(2_000)} the end`;
    },
  });
  const buyer = defineAgent({ name: 'buyer', model: config, tools: [spy('price', { run: () => 'It costs 250.' })] });
  const tools = [stock, spy('portal', { run: refusing(`Closed ${hostile}`) }), writeSpy('pay', { approval: true })];
  return defineAgent({ name: 'shop', model: config, tools, team: [buyer], observer: true });
}
