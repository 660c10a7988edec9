import { defineAgent, defineTool, ToolError } from 'ynuo';

const write = (name, options) =>
  defineTool({ name, description: `Runs ${name}.`, input: { type: 'object' }, run: () => 'ok', ...options });
const refuse = () => Promise.reject(new ToolError('No.', { retryable: false }));

export default defineAgent({
  name: 'clerk',
  tools: [
    write('fax', { run: () => Promise.reject(new Error('The line went dead.')) }),
    write('book', { compensate: refuse }),
    write('refuse', { run: refuse }),
    write('sign', { approval: true }),
    write('ship'),
    write('pay', {
      compensate: () => {},
      caps: [{ name: 'daily', by: ({ payer }) => payer, amount: ({ cents }) => cents, max: 100, per: '24h' }],
    }),
  ],
});
