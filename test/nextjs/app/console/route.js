import { createClient } from 'ynuo/client';
import { createConsole } from 'ynuo/http';

const handler = createConsole({
  client: () => createClient({ taskQueue: process.env.TASK_QUEUE }),
  authorize: () => ({ principal: { id: 'staff' }, scope: 'all' }),
});

export { handler as GET, handler as POST };
