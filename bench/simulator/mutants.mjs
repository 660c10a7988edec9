// Small bugs to plant in the built code, each as `[what it does, file in dist, text, replacement]`.
export const mutants = [
  [
    'events that wait are taken as they came',
    'core/machine/mailbox.js',
    '...others.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : Number(keyOf(a) > keyOf(b)))),',
    '...others,',
  ],
  [
    "a signal doesn't wait for the clock",
    'core/machine/mailbox.js',
    'if (isDated(event)) results.push(event);',
    "if (isDated(event) || event.type === 'signal') results.push({ at: 0, ...event });",
  ],
  [
    'a preview changes the state itself',
    'core/machine/mailbox.js',
    'const state = JSON.parse(JSON.stringify(this.state));',
    'const state = { ...this.state };',
  ],
  [
    'work begins though a command waits',
    'core/machine/mailbox.js',
    'const defers = command.deferrable &&',
    'const defers = !command.deferrable && command.local &&',
  ],
  [
    'a run continues as new with signals untaken',
    'core/rules/continuing.js',
    '|| !mayCarry(task) || !task.hasSynced())',
    '|| !mayCarry(task))',
  ],
  ["a new run counts on the last run's timers", 'core/rules/step.js', 'run: input.run, timers: []', 'run: input.run'],
  [
    'an approval sends a call that a replan drops',
    'core/rules/calls.js',
    'return hasWaited(call) && !call.begun &&',
    'return hasWaited(call) && call.begun &&',
  ],
  [
    "a replan doesn't ask the ledger for local writes",
    'core/rules/local-calls.js',
    '{ local, write }]) => local && write)',
    '{ local, write }]) => local && write && !local)',
  ],
  [
    "an ending task doesn't wait for its sub-agents",
    'core/rules/closing.js',
    'task.isIdle && openOrders(state).length === 0',
    'task.isIdle',
  ],
  [
    'a rollback stops after one write',
    'core/rules/rollback.js',
    'write: undefined, problem: undefined }',
    'write: undefined, problem: undefined, finished: true }',
  ],
  [
    'a pause is answered before the store has it',
    'core/rules/commands.js',
    'if (!task.isBusy(storeOwner)) for (const id of',
    'for (const id of',
  ],
  [
    'a rejection counts as an approval',
    'core/decisions/calls.js',
    "verdict?.kind === 'approval' && verdict.approved &&",
    "verdict?.kind === 'approval' && !verdict.withdrawn &&",
  ],
  [
    "a model's call forgets untrusted content",
    'core/decisions/call-context.js',
    'joinTaints(own, work.taint, ',
    'joinTaints(own, ',
  ],
  [
    "a pause doesn't hold a sub-agent's writes",
    'platform/store/effects/ledger.js',
    'path.startsWith(hold.path)',
    'path === hold.path',
  ],
  [
    'a claim overlooks one message',
    'platform/store/effects/ledger.js',
    'if (messages > messagesSeen)',
    'if (messages > messagesSeen + 1)',
  ],
  [
    'a resource has room for one call more',
    'platform/store/effects/ledger.js',
    'return others.length < limit && others.every(',
    'return others.length <= limit || others.every(',
  ],
  [
    'a stale change of a call is saved',
    'platform/store/effects/ledger.js',
    'if (position === undefined) return undefined;',
    'if (position === undefined) return { ...entry, version };',
  ],
  [
    'an at-most-once write in doubt is sent again',
    'agent/effects/deliver.js',
    "(tool.delivery !== 'at-least-once' || isOutOfAttempts(delivery, entry))",
    'isOutOfAttempts(delivery, entry)',
  ],
  [
    'a write that died with its worker counts as unsent',
    'agent/effects/deliver.js',
    "uncertain: entry.effect !== 'read',",
    'uncertain: entry.uncertain,',
  ],
  ['"absent" is believed before the deadline', 'agent/effects/reconcile.js', 'if (askedAt >= settledAt)', 'if (true)'],
  ['a write is absent before it has settled', 'agent/effects/reconcile.js', ' + settlingTimeOf(tool);', ';'],
  [
    'a repeat is told by its spelling alone',
    'platform/store/effects/ledger.js',
    'const alike = [stated, parsed];',
    'const alike = [stated, stated];',
  ],
  ['a refusal holds for one call alone', 'agent/effects/gate/approval.js', 'request.byModel ? tools : []', '[]'],
  ["a reference drops its value's source", 'core/decisions/call-context.js', 'read.includes(record.step.id) || ', ''],
  ['an answer stands over any result', 'agent/answer/worded-answer.js', 'return !isEmpty && ', 'return isEmpty && '],
  [
    'a key is not looked for',
    'platform/store/effects/reservations.js',
    'if (row) return { limit, holder:',
    'if (row?.taken) return { limit, holder:',
  ],
  [
    "a cap doesn't count the call's own amount",
    'platform/store/effects/reservations.js',
    'new Exact(total.used).plus(amount).gt(max)',
    'new Exact(total.used).gt(max)',
  ],
  [
    'a write in doubt lets go of its key',
    'platform/store/effects/ledger.js',
    "else if (state !== 'done' && !inDoubt)",
    "else if (state !== 'done')",
  ],
  [
    'an absent write keeps its key',
    'platform/store/effects/ledger.js',
    "else if (state !== 'done' && !inDoubt)",
    "else if (state === 'undone')",
  ],
  [
    'a write is undone though its result was taken',
    'platform/store/effects/reservations.js',
    '.some(({ taken }) => taken))',
    '.some(({ taken }) => taken > 1))',
  ],
  [
    "another principal takes a write's result",
    'agent/effects/gate/reservations.js',
    'if (whose(task) !== whose(first))',
    'if (whose(task) !== whose(task))',
  ],
  [
    "a claim doesn't look for a halt",
    'platform/store/effects/ledger.js',
    "if (halt) return { kind: 'blocked'",
    "if (halt && entry.uncertain) return { kind: 'blocked'",
  ],
  [
    'sources are not checked',
    'agent/effects/gate/sources.js',
    'if (problem) throw',
    'if (problem && !values.length) throw',
  ],
  [
    "a sub-agent is not under its controller's policy",
    'agent/effects/gate/policy.js',
    'if (!record.path && !agent.definition.policy)',
    'if (!agent.definition.policy)',
  ],
  ['two spellings of a name are two approvers', 'core/approvers.js', '.trim().toLowerCase();', '.trim();'],
];

/** The code with the bug in it. Any run of white space matches any other. */
export function planted(code, [name, file, text, replacement]) {
  const pattern = text.replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&').replaceAll(/\s+/g, '\\s+');
  const parts = code.split(new RegExp(pattern));
  if (parts.length !== 2)
    throw new Error(`"${name}" needs this text once in dist/${file}, which has it ${parts.length - 1} times: ${text}`);
  return parts.join(replacement);
}
