// How much of a session's requests a provider's prompt cache could serve.

/** A Chat Completions request in the order that a cache reads it. Nothing closes it, so more messages only extend it. */
export function serialise({ tools, response_format, messages }) {
  const parts = [tools, response_format, ...messages].filter(Boolean);
  return Buffer.from(parts.map((part) => JSON.stringify(part)).join(''));
}

function commonPrefix(a, b) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length += 1;
  return length;
}

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** For one session's requests, in order. Each repeats its longest common prefix with any earlier one. */
export function measurePrefixes(bodies) {
  const requests = bodies.map(serialise);
  const repeated = requests.map((request, index) =>
    Math.max(0, ...requests.slice(0, index).map((earlier) => commonPrefix(request, earlier))),
  );
  return {
    requestBytes: sum(requests.map(({ length }) => length)),
    firstRequestBytes: requests[0]?.length ?? 0,
    repeatedBytes: sum(repeated),
  };
}

/** The shares over all the sessions' bytes. A first request can repeat nothing, so it counts only in the divisor. */
export function repeatedShares(sessions) {
  const total = (key) => sum(sessions.map((session) => session[key]));
  const share = (bytes) => (bytes === 0 ? 0 : total('repeatedBytes') / bytes);
  return {
    withFirst: share(total('requestBytes')),
    withoutFirst: share(total('requestBytes') - total('firstRequestBytes')),
  };
}
