import { createClient } from 'ynuo/client';
import { createHandler } from 'ynuo/http';

const handler = createHandler({
  client: () => createClient({ taskQueue: process.env.TASK_QUEUE }),
  agent: 'support',
  mode: 'react',
  authorize: () => ({ principal: { id: 'ann' } }),
  showTools: ['refund'],
  allowApproval: ['reserve'],
});

export { handler as GET, handler as POST };
