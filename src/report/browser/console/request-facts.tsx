// What a person needs to know to judge a request.
import type { ComponentChildren, VNode } from 'preact';
import { describeApprovers } from '../../../core/approvers.js';
import { isObject, type Json, type JsonObject } from '../../../core/json.js';
import type { Approvers, Origin, Wait } from '../../../core/task.js';
import type { CallRules, Doubt, RequestDetails } from '../../console-api.js';
import { formatNumber, pluralise, spellInvisible } from '../../format.js';
import { formatTime, Time } from '../parts.js';
import { Exact, ValueView } from '../values.js';
import { type Change, listChanges, listLeftOut } from './argument-fields.js';
import { describePeriod } from './halts.js';

/** As in agent/effects/arguments/origins.ts. */
const originsKept = 40;

function describeOrigin({ from }: Origin): string {
  if (from === 'model') return 'Chosen by the AI model';
  if (from === 'plan') return 'Written in the plan';
  if (from.startsWith('inputs.')) return `From the input "${from.slice('inputs.'.length)}"`;
  const [, step, part] = /^steps\.([^.[]+)\.?(.*)$/.exec(from) ?? [];
  return step ? `From the step "${step}"${part && ` (${part})`}` : `From ${from}`;
}

function Origins({ origins, otherwise }: { origins: Origin[]; otherwise?: string }): VNode {
  const untrusted = [...new Set(origins.flatMap((origin) => origin.untrusted ?? []))];
  return (
    <small>
      {origins.map(describeOrigin).join('. ') || otherwise}
      {untrusted.length > 0 && <b class="caution"> Rests on outside content: {untrusted.join(', ')}</b>}
    </small>
  );
}

/** The later steps that keep an argument's present value, as the end of a sentence. */
function describeUnreached(wait: Wait | undefined, argument: string): string | undefined {
  const [, steps] =
    Object.entries((wait?.kind === 'approval' && wait.sharedWith) || {}).find(([name]) => name === argument) ?? [];
  return steps?.map((step) => (step === 'output' ? "the task's result" : `the step "${step}"`)).join(', ');
}

export function Changes({ changes, wait }: { changes: Change[]; wait?: Wait }): VNode {
  return (
    <dl class="fields changes">
      {changes.map(({ argument, from, to }) => (
        <div key={argument}>
          <dt>{spellInvisible(argument)}</dt>
          <dd>
            <del>
              <Exact value={from} />
            </del>{' '}
            → <ins>{to === undefined ? <i>left out</i> : <Exact value={to} />}</ins>
            {listLeftOut(argument, from, to).map((path) => (
              <small key={path} class="caution">
                If the tool has a default for {spellInvisible(path)}, it uses that.
              </small>
            ))}
            {describeUnreached(wait, argument) && (
              <small class="caution">The old value stays in {describeUnreached(wait, argument)}.</small>
            )}
          </dd>
        </div>
      ))}
    </dl>
  );
}

function describeRules({ permissions = [], once, caps = [], sources = {}, policy }: CallRules): string[] {
  const checked = Object.entries(sources).filter(([, allowed]) => allowed !== 'any');
  return [
    ...caps.map(({ name, amount, used, max, per }) => {
      const state = used === undefined ? '' : ` ${formatNumber(used)} is used.`;
      return `The cap "${name}" allows ${formatNumber(max)} ${describePeriod(per)}.${state} This adds ${formatNumber(amount)}.`;
    }),
    once && `It is done only once for ${once.key}.`,
    ...checked.map(([name, allowed]) => `"${name}" was checked against ${[allowed].flat().join(' or ')}.`),
    permissions.length > 0 && `Whoever asks for it needs the permission ${permissions.join(' and ')}.`,
    policy && (policy === 'asked' ? "The agent's policy asks for this approval." : "The agent's policy allows it."),
  ].filter((rule) => typeof rule === 'string');
}

function describeAgreement(approvers: Approvers): string[] {
  const { escalation, agreed } = approvers;
  const inWords = { ...approvers, escalation: escalation && { ...escalation, at: formatTime(escalation.at) } };
  return [
    describeApprovers(inWords),
    ...agreed.map(({ by, at, reason }) => `${by}, ${formatTime(at)}${reason ? `: ${reason}` : ''}`),
  ];
}

/** The message ends with the plan's reason and what an edit misses, which have their own places here. */
function describeWhyAsked(message: string): string | undefined {
  const [first = ''] = message.split(/ The plan's reason: "| A change to "/);
  return /^(\S+|The plan) needs approval\.$/.test(first) ? undefined : first;
}

function describeDoubt({ sentAt, attempts, error, mayLandUntil, advice }: Doubt): Record<string, ComponentChildren[]> {
  const mayLand = mayLandUntil && Date.parse(mayLandUntil) > Date.now();
  return {
    Sent: [
      sentAt && (
        <>
          <Time at={sentAt} />, in {pluralise(attempts, 'attempt')}
        </>
      ),
    ],
    'What went wrong': [error],
    'May still arrive': [mayLand && `Until ${formatTime(mayLandUntil)}`],
    'What to do': advice,
  };
}

/** Leaves out the rows that have nothing to say. */
function Facts({ rows }: { rows: Record<string, ComponentChildren[] | undefined> }): VNode {
  return (
    <dl class="about">
      {Object.entries(rows)
        .filter(([, lines]) => lines?.some(Boolean))
        .map(([name, lines]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              {lines?.filter(Boolean).map((line) => (
                <p key={line}>{line}</p>
              ))}
            </dd>
          </div>
        ))}
    </dl>
  );
}

function PlanSteps({ plan }: { plan: Json }): VNode {
  if (!isObject(plan) || !Array.isArray(plan.steps)) return <ValueView value={plan} />;
  const { steps, version: _, ...rest } = plan;
  return (
    <>
      <ol class="steps">
        {(steps as JsonObject[]).map(({ id, ...step }) => (
          <li key={id}>
            <b>{spellInvisible(`${id}`)}</b>
            <ValueView value={step} />
          </li>
        ))}
      </ol>
      {Object.keys(rest).length > 0 && <ValueView value={rest as Json} />}
    </>
  );
}

export function RequestFacts({ details }: { details: RequestDetails }): VNode | null {
  const { wait, value, description, rules, doubt, edit } = details;
  if (wait.kind === 'question') return null;
  if (wait.kind === 'plan')
    return (
      <>
        <Facts rows={{ 'Why you are asked': [describeWhyAsked(wait.message)] }} />
        <PlanSteps plan={value} />
      </>
    );
  const originsOf = (name?: string): Origin[] => wait.origins?.filter(({ argument }) => argument === name) ?? [];
  // A long list of origins is cut, and a request of an earlier release has neither them nor a description.
  const isComplete = description !== undefined && (wait.origins?.length ?? 0) < originsKept;
  const fixed = isComplete ? "Written in the plan, or the tool's default" : undefined;
  const changes = edit ? listChanges(edit.before, value as JsonObject) : [];
  const isChanged = (name: string): boolean => changes.some(({ argument }) => argument === name);
  const note = (name: string): ComponentChildren =>
    isChanged(name) ? (
      <small class="caution">Changed by {edit?.by.join(' and ') || 'an approver'}</small>
    ) : (
      <>
        {wait.kind === 'approval' && <Origins origins={originsOf(name)} otherwise={fixed} />}
        {describeUnreached(wait, name) && <small>An edit won't reach {describeUnreached(wait, name)}.</small>}
      </>
    );
  const rows = {
    'What it does': [description],
    'Why it is wanted': [wait.reason, originsOf().length > 0 && <Origins key="origins" origins={originsOf()} />],
    'Why you are asked': [doubt ? undefined : describeWhyAsked(wait.message)],
    'Request ID': [wait.kind === 'unknown_outcome' && <code key="id">{wait.requestId}</code>],
    ...(doubt && describeDoubt(doubt)),
    Rules: rules && describeRules(rules),
    Approvers: wait.kind === 'approval' && wait.approvers ? describeAgreement(wait.approvers) : [],
  };
  return (
    <>
      <ValueView value={value} note={note} />
      {changes.length > 0 && <Changes changes={changes} wait={wait} />}
      <Facts rows={rows} />
    </>
  );
}
