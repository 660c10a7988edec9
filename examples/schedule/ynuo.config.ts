import { defineAgent, defineTool } from 'ynuo';
import { z } from 'zod';

const closeBooks = defineTool({
  name: 'close_books',
  description: 'Closes the accounts up to a time.',
  input: z.object({ until: z.string() }),
  run: ({ until }) => ({ closedUntil: until }),
});

export default defineAgent({ name: 'books', tools: [closeBooks] });
