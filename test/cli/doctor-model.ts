/** A script that passes the checks of `ynuo doctor`. */
export function capableModel({ body, text }) {
  if (body.messages.at(-1).role === 'tool') return 'It is sunny.';
  if (body.tools) return { toolCalls: [{ name: 'get_weather', args: { city: 'Paris' } }] };
  return text.includes('sum') ? { json: { sum: 5 } } : (text.match(/\d{6}/g) ?? []).join(' ');
}
