// What a task did to the world. Every row is an entry of the ledger.
import type { VNode } from 'preact';
import { asText, clip, isObject, type Json } from '../../core/json.js';
import type { Effect } from '../../core/task.js';
import { describeSources, formatNumber, spellInvisible, withItem } from '../format.js';
import { callsUnderWay } from '../trace.js';
import type { Report } from '../types.js';
import { ArrowKeys, List, Panel } from './parts.js';
import { useReport } from './selection.js';

/** Each state has its words and its colour. What someone must act on comes first. */
const tones = {
  'undo failed': 'failure',
  'outcome unknown': 'failure',
  'would be refused': 'failure',
  'still in force': 'warning',
  'no answer yet': 'running',
  'would need approval': 'warning',
  'would be done': 'pending',
  done: 'done',
  'done by another task': 'done',
  undone: 'compensated',
};
type State = keyof typeof tones;
const order = Object.keys(tones);
const valueChars = 120;

function describeState(write: Effect, { result }: Report, underWay: Set<string | undefined>): State {
  switch (write.status) {
    case 'applied':
      if (write.reused) return 'done by another task';
      return write.message || (result && result.status !== 'done') ? 'still in force' : 'done';
    case 'unknown':
      return !result && underWay.has(write.requestId) ? 'no answer yet' : 'outcome unknown';
    case 'planned':
      return write.needsApproval ? 'would need approval' : 'would be done';
    case 'refused':
      return 'would be refused';
    case 'undo_failed':
      return 'undo failed';
    case 'undone':
      return 'undone';
  }
}

export function WritesPanel(): VNode | null {
  const { report } = useReport();
  if (!report.writes) return null;
  const { effects, effectsOmitted = 0, notRehearsed } = report.writes;
  const underWay = callsUnderWay(report.entries);
  const inputs = new Map(report.entries.map(({ requestId, input }) => [requestId, input]));
  const rows = effects
    .map((write) => ({ write, state: describeState(write, report, underWay), input: inputs.get(write.requestId) }))
    .sort((a, b) => order.indexOf(a.state) - order.indexOf(b.state));
  const counts = order.flatMap((name) => {
    const count = rows.filter(({ state }) => state === name).length;
    return count > 0 ? `${formatNumber(count)} ${name}` : [];
  });
  if (effectsOmitted > 0) counts.push(`and ${formatNumber(effectsOmitted)} more that "ynuo audit" lists`);
  const nothing = notRehearsed
    ? 'It has come to no write.'
    : `Nothing ${report.result ? 'was changed' : 'has been changed so far'}.`;
  const leftOut = (notRehearsed ?? []).map(({ stepId, item, why }) =>
    stepId ? `${withItem(stepId, item)}: ${why}` : why,
  );
  return (
    <Panel
      title={notRehearsed ? 'What would be done' : 'What was done'}
      controls={<span class="kicker">{counts.join(', ')}</span>}
    >
      {rows.length === 0 ? (
        <p>{nothing}</p>
      ) : (
        <ArrowKeys class="data writes" label="Writes">
          <table>
            <thead>
              <tr>
                <th scope="col">State</th>
                <th scope="col">Action</th>
                <th scope="col">With</th>
                <th scope="col">Step</th>
              </tr>
            </thead>
            <tbody>
              {rows.map((row) => (
                <WriteRow key={`${row.write.requestId} ${row.write.stepId} ${row.write.item}`} {...row} />
              ))}
            </tbody>
          </table>
        </ArrowKeys>
      )}
      <List title="The dry run could not try these" lines={leftOut} />
    </Panel>
  );
}

function WriteRow({ write, state, input }: { write: Effect; state: State; input?: string }): VNode {
  const { opens } = useReport();
  const { requestId, tool, stepId, item, args, argsRef, message, rule, origins = [] } = write;
  return (
    <tr>
      <td>
        <b class={`state ${tones[state]}`}>{state}</b>
      </td>
      <td>
        <button type="button" class="link" onClick={opens({ kind: 'write', requestId, stepId, item })}>
          {tool}
        </button>
      </td>
      <td class="with">
        {args === undefined ? (
          argsRef && (input ?? 'The arguments are large. Open the action to see them.')
        ) : (
          <Arguments args={args} />
        )}
        {message && <p>{rule ? `${message} (${rule})` : message}</p>}
        {origins.length > 0 && <p>{describeSources(origins)}</p>}
      </td>
      <td class="step">{withItem(stepId, item)}</td>
    </tr>
  );
}

function Arguments({ args }: { args: Json }): VNode {
  const fields = isObject(args) ? Object.entries(args) : [['', args] as const];
  return (
    <>
      {fields.map(([name, value]) => (
        <span class="argument">
          <bdi>{spellInvisible(name)}</bdi>&nbsp;<bdi>{clip(spellInvisible(asText(value)), valueChars)}</bdi>{' '}
        </span>
      ))}
    </>
  );
}
