// The tools of a generated program. They have state, and their results have nulls, ties, empty lists and missing fields.
import { defineTool } from 'ynuo';

/** A fast generator, since a program takes thousands of draws. */
export function drawing(seed) {
  let state = [...String(seed)].reduce(
    (hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 16_777_619),
    2_166_136_261,
  );
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    const more = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((more ^ (more >>> 14)) >>> 0) / 2 ** 32;
  };
  const pick = (items) => items[Math.floor(next() * items.length)];
  return {
    next,
    pick,
    chance: (share) => next() < share,
    times: (counts, make) => Array.from({ length: pick(counts) }, (_, at) => make(at)),
  };
}

export const effects = { list_orders: 'read', get_order: 'read', get_balance: 'read', pay: 'write', note: 'write' };
export const inputs = { limit: 60, name: 'ana', ids: ['o1', 'o0', 'o9'] };

export function newWorld(seed) {
  const { pick, chance, times } = drawing(`world ${seed}`);
  const rows = times([0, 1, 2, 3, 3, 4, 5], (at) => ({
    id: `o${at}`,
    owner: pick(['ana', 'bo', 'ana', 'Cy']),
    total: pick([0, 0.1, 0.2, 19.99, 20, 60, 60, 90, -5]),
    price: pick(['100.00', '25.00', '9.5', '25']),
    due: pick(['2031-01-10T09:30:00-05:00', '2031-01-10T12:00:00Z', '2031-01-09', '2031-02-28T23:00:00+01:00']),
    status: pick(['open', 'open', 'paid']),
    tags: times([0, 1, 2], () => pick(['a', 'b', '10', '9'])),
    items: times([0, 1, 2], () => ({ sku: pick(['x', 'y']), count: pick([1, 2, 10]) })),
    ...(chance(0.7) && { extra: pick([null, '', 0, 7, '7', 'text', false, true]) }),
    ...(chance(0.8) && { address: pick([null, { city: 'Oslo' }, { city: 'Rome', zip: '001' }]) }),
  }));
  let cents = pick([0, 10_000, 10_000, 25_050]);
  const writes = [];
  const tools = {
    list_orders: () => ({ rows, count: rows.length }),
    get_order: ({ id }) => rows.find((row) => row.id === id) ?? null,
    get_balance: () => ({ amount: cents / 100 }),
    pay({ id, amount }) {
      cents -= typeof amount === 'number' ? Math.round(Math.min(Math.abs(amount), 1e6) * 100) : 0;
      const row = rows.find((one) => one.id === id);
      if (row) row.status = 'paid';
      return { ok: cents >= 0, left: cents / 100, ...(row && { row }) };
    },
    note: () => (writes.length % 3 === 0 ? null : { number: writes.length }),
  };
  const asJson = (value) => JSON.parse(JSON.stringify(value));
  const call = (name, given) => {
    const args = asJson(given ?? {});
    if (effects[name] === 'write') writes.push([name, args]);
    return asJson(tools[name](args));
  };
  return { call, writes };
}

/** `worldOf` gives the world of a call's task. */
export function defineTools(worldOf) {
  return Object.entries(effects).map(([name, effect]) =>
    defineTool({
      name,
      description: name,
      input: { type: 'object', additionalProperties: true },
      effect,
      ...(effect === 'write' && { repeatable: true }),
      run: (args, context) => worldOf(context).call(name, args),
    }),
  );
}
