// A task is a shuffled series of legs, so that a restart finds some task in each.
export const resource = { name: 'printer', limit: 2 };

/** The service returns a call's `key`, so `given` shows whether the call got the result of the step that it names. */
const call = (tool, id, { after, slow } = {}) => ({
  id,
  tool,
  args: { key: id, slow, ...(after && { wanted: after, given: `{{steps.${after}}}` }) },
});
const waitFor = (event) => ({ id: event, wait: { event } });

export const clerkSteps = [call('put', 'sub_a', { slow: true }), call('pay', 'sub_b', { after: 'sub_a' })];

const legs = {
  event: () => [waitFor('signed'), call('put', 'file', { after: 'signed' })],
  timer: (random) => [
    { id: 'nap', wait: Math.ceil(500 + 4_000 * random.next()) },
    { ...call('send', 'remind'), requires: ['nap'] },
  ],
  approval: () => [call('pay', 'pay'), call('put', 'beside_pay', { slow: true })],
  parallel: () => [
    call('send', 'a', { slow: true }),
    call('put', 'b', { slow: true }),
    call('put_local', 'c', { after: 'b' }),
    call('send', 'd', { after: 'a' }),
    waitFor('packed'),
  ],
  local: () => [
    call('put', 'beside_local', { slow: true }),
    waitFor('sent'),
    call('read_local', 'look', { after: 'sent' }),
    call('send_local', 'note', { after: 'look' }),
    call('put_local', 'mark', { after: 'note' }),
  ],
  order: () => [{ id: 'order', agent: 'clerk', instruction: 'Do the job.', template: 'job' }, call('read', 'peek')],
  resource: () => [call('print', 'print')],
};

/** A plan, the events that it needs in their order, and the keys of its writes. */
export function drawTask(random) {
  const steps = [];
  let before = [];
  for (const leg of random.shuffle(Object.values(legs)).slice(0, 4)) {
    const own = leg(random);
    steps.push(...own.map((step) => ({ ...step, requires: [...before, ...(step.requires ?? [])] })));
    before = own.map(({ id }) => id);
  }
  const calls = steps.flatMap((step) => (step.agent ? clerkSteps : step.tool ? step : []));
  return {
    plan: { steps },
    events: steps.flatMap(({ wait }) => wait?.event ?? []),
    writes: calls.filter(({ tool }) => !tool.startsWith('read')).map(({ id }) => id),
  };
}
