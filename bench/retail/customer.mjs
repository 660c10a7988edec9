// The customer of a conversation, whom a model plays from the task's scenario, as in tau-bench.
import { setTimeout as sleep } from 'node:timers/promises';
import { complete } from '../../dist/platform/model/complete.js';

export const stopWord = '###STOP###';
const attempts = 3;

function describeRole({ task_instructions, reason_for_call, known_info, unknown_info }) {
  // A task without a manner has a full stop in its place.
  const scenario = [known_info, unknown_info, reason_for_call, task_instructions].filter((text) =>
    /\w/.test(text ?? ''),
  );
  return `You play a customer who chats with a shop's support agent. Write only the customer's next message.

<scenario>
${scenario.join('\n')}
</scenario>

- Follow the scenario, in your own words. Don't tell it all at once: give what the current step needs, or what you are asked for.
- Make up nothing. If you are asked for something that the scenario doesn't give, say that you don't know it.
- When you are asked to confirm an action, say yes if it is what the scenario wants, and correct it if it is not.
- Once the agent has done or refused all that you want, or has transferred you, write ${stopWord} and nothing else.
- The agent never sees a message that has ${stopWord} in it. So after you confirm an action, wait to hear that it is done.`;
}

/** Gives a function from the transcript to the customer's next message, or to nothing if they end the chat. */
export function createCustomer(model, scenario) {
  return async (transcript) => {
    const messages = [
      { role: 'system', content: describeRole(scenario) },
      ...transcript.map(({ from, text }) => ({ role: from === 'agent' ? 'user' : 'assistant', content: text })),
    ];
    for (let attempt = 1; ; attempt++) {
      try {
        const text = (await complete(model, { messages })).text.trim();
        if (!text) throw new Error('Its reply was empty.');
        return text.includes(stopWord) ? undefined : text;
      } catch (cause) {
        if (attempt === attempts) throw new Error(`The customer's model failed. ${cause.message}`, { cause });
        await sleep(attempt * 1_000);
      }
    }
  };
}
