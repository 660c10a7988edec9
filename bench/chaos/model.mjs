// The model of the conversations. It keeps no state, so a request that is repeated after a crash gets the same reply.
import { setTimeout as sleep } from 'node:timers/promises';
import { scriptedModel } from 'ynuo/testing';

const subjectsIn = (text, pattern) => [...text.matchAll(pattern)].map(([, subject]) => subject);

/** It writes a note for each request that it is shown, so a message that is lost or doubled is such a write too. */
async function reply({ text, toolNames }) {
  // Time for a fault to land in the request.
  await sleep(100);
  // A message in mid-task is listed with the others, and also pointed out in the round in which it came.
  const open = subjectsIn(text, /(?<!has just written: )Please note (subject-\d+)/g);
  for (const subject of subjectsIn(text, /Noted (subject-\d+)/g)) {
    if (open.includes(subject)) open.splice(open.indexOf(subject), 1);
  }
  if (open.length === 0 || !toolNames.includes('add_note')) return 'It is all written down.';
  return { toolCalls: [{ name: 'add_note', args: { subject: open[0] } }] };
}

export const startModel = () => scriptedModel(reply);
