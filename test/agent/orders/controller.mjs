import { defineAgent } from 'ynuo';

export default defineAgent({
  name: 'controller',
  team: [defineAgent({ name: 'clerk', taskQueue: process.env.CLERK_QUEUE })],
});
