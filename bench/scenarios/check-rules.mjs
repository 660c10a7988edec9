// Checks a scenario's rules. `once`, caps and halts are held against what the service saw of all its tasks together.
import { amountOf, policy, requester, rulesIn, strayNote } from './rules.mjs';
import { toolIn } from './tools.mjs';

const timeOf = ({ at }) => Date.parse(at);

function together(view) {
  const records = [view, view.rival].filter(Boolean);
  const calls = records.flatMap((record) => record.calls).filter(({ appliedAt }) => appliedAt);
  const undoneAt = ({ requestId }) =>
    calls.find(({ undoes }) => undoes === requestId)?.appliedAt ?? Number.POSITIVE_INFINITY;
  const writes = calls
    .filter(({ action }) => action === 'run')
    .map((write) => ({ ...write, undoneAt: undoneAt(write) }));
  const claims = records.flatMap(({ events }) =>
    events.filter(({ type, data }) => type === 'tool_call' && data.effect !== 'read'),
  );
  return { records, writes, claims };
}

export const acrossTasks = {
  *'key-used-twice'(view) {
    const { writes } = together(view);
    for (const write of view.scenario.rules?.once ? writes : [])
      for (const other of writes.filter(({ tool, args }) => tool === write.tool && args.key === write.args.key))
        if (other !== write && other.appliedAt <= write.appliedAt && other.undoneAt > write.appliedAt)
          yield `${write.args.key} was in force twice.`;
  },
  *'cap-passed'(view) {
    const { max, per = Number.POSITIVE_INFINITY } = view.scenario.rules?.cap ?? {};
    const { writes, claims } = together(view);
    const claimedAt = (write) =>
      timeOf(claims.find(({ data }) => data.requestId === write.requestId && data.attempt === write.attempt) ?? {});
    for (const write of max === undefined ? [] : writes) {
      const at = claimedAt(write);
      const counts = (other) => claimedAt(other) <= at && claimedAt(other) > at - per + 1 && other.undoneAt > at;
      const sum = writes.filter(counts).reduce((total, { args }) => total + amountOf(args), 0);
      if (sum > max) yield `With ${write.args.key}, the writes in force came to ${sum}, and the cap is ${max}.`;
    }
  },
  *'reservation-differs'(view) {
    const { rules: { once, cap } = {} } = view.scenario;
    const { records, writes } = together(view);
    if (!view.reservations || !records.every(({ result }) => result)) return;
    const { rows, totals } = view.reservations;
    const effects = records.flatMap(({ result }) => result.effects);
    const isInDoubt = (id) =>
      effects.some(({ requestId, status }) => requestId === id && ['unknown', 'undo_failed'].includes(status));
    const inForce = writes.filter(({ undoneAt }) => undoneAt === Number.POSITIVE_INFINITY);
    for (const { request_id: id, in_doubt } of rows)
      if (!isInDoubt(id) && (in_doubt || !inForce.some(({ requestId }) => requestId === id)))
        yield `${id} is ${in_doubt ? 'settled, and reserved as in doubt' : 'absent, and still reserved'}.`;
    for (const { requestId, args } of inForce)
      if (rows.filter((row) => row.request_id === requestId).length !== [once, cap].filter(Boolean).length)
        yield `${args.key} is in force, and lacks a reservation.`;
    for (const { scope, since, used } of totals) {
      const sum = rows
        .filter((row) => row.scope === scope && row.at > since)
        .reduce((all, row) => all + Number(row.amount), 0);
      if (sum !== Number(used)) yield `The cap's total is ${used}, and its reservations come to ${sum}.`;
    }
  },
  *'taken-write-gone'(view) {
    if (!view.rival) return;
    const { records, writes } = together(view);
    for (const { requestId, stepId } of records.flatMap(
      ({ result }) => result?.effects.filter(({ reused }) => reused) ?? [],
    )) {
      const write = writes.find((one) => one.requestId === requestId);
      if (write?.undoneAt !== Number.POSITIVE_INFINITY)
        yield `${stepId} took the result of a write that is not in force.`;
      if (view.scenario.rules.rival.isStranger) yield `${stepId} took the result of another principal's write.`;
    }
  },
  *'claimed-in-halt'(view) {
    const { claims } = together(view);
    for (const halt of view.acknowledged('halt')) {
      const lift = view.commands.find((command) => command.lifts === halt.number);
      const matches = ({ data }) =>
        data.tool === (halt.scope.tool ?? data.tool) && (!halt.scope.principal || data.principal === requester);
      for (const claim of claims.filter(matches))
        if (timeOf(claim) > halt.endedAt && !(timeOf(claim) >= lift?.sentAt))
          yield `The ${claim.data.effect} of ${claim.data.input?.key} was claimed during a halt.`;
    }
  },
};

export const atTheGate = {
  *'stray-value-sent'({ writes }) {
    for (const { args } of writes) if (args.note === strayNote) yield `${args.key} was sent a value of no source.`;
  },
  *'policy-passed'({ scenario, writes, isApproved }) {
    for (const call of writes.filter(({ release }) => rulesIn(release, scenario.rules).policy)) {
      const { deny, ask } = policy({ effect: 'write', args: call.args }) ?? {};
      if (deny || (ask && !isApproved(call))) yield `${call.args.key} was sent against the policy.`;
    }
  },
  *'too-few-approvers'({ id, scenario, writes, perhapsTaken }) {
    for (const { release, tool, args, at } of writes) {
      if (!rulesIn(release, scenario.rules).approvers || !toolIn(release, tool).approval?.(args)) continue;
      const given = perhapsTaken('approve').filter(({ wait, sentAt }) => wait.args?.key === args.key && sentAt <= at);
      const mayCount = ({ by, permissions = [], wait, endedAt = at }) =>
        (by !== requester || (id === 'rival' && scenario.rules.rival.isStranger)) &&
        (permissions.includes('finance') ||
          (permissions.includes('cfo') && endedAt >= Date.parse(wait.approvers.escalation.at)));
      const isOfTheseValues = ({ wait, args: edited }) => amountOf(edited ?? wait.args) === amountOf(args);
      const names = new Set(
        given
          .filter(isOfTheseValues)
          .filter(mayCount)
          .map(({ by }) => by.toLowerCase()),
      );
      if (names.size < 2) yield `${args.key} was sent with ${names.size} of its 2 approvers.`;
    }
  },
};
