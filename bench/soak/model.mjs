// The model of the soak run. Whatever it is asked, it looks the latest key up, saves it, and answers.
export const answer = 'The record was found and saved, and there is nothing more to do about it today.';

export function reply({ body, text, schemaName, toolNames }) {
  const key = text.match(/key-\d+/g).at(-1);
  if (schemaName === 'plan') {
    const code = [`found = look_up({key: '${key}'})`, 'save({key: found.key})', `return '${answer}'`];
    return { json: { code, answer: '' } };
  }
  if (schemaName) throw new Error(`it has no reply of the kind "${schemaName}"`);
  const name = ['look_up', 'save'][body.messages.filter(({ role }) => role === 'tool').length];
  return toolNames.includes(name) ? { toolCalls: [{ name, args: { key } }] } : answer;
}
