import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { CapUse, Halt, HaltScope } from '../../../core/contracts/controls.js';
import { formatNumber, pluralise } from '../../format.js';
import { Time } from '../parts.js';
import { command, newId, read, refreshViews, setup, useLive } from './api.js';
import { Button, Dialog, Field, Problem, type Typed, useAttempt } from './forms.js';
import { Loading, ScopeNote } from './lists.js';

export function describeHalt({ tool, agent, principal }: HaltScope): string {
  return [tool ?? 'all writes', agent && `of the agent ${agent}`, principal && `for ${principal}`]
    .filter(Boolean)
    .join(' ');
}

export function describePeriod(per?: number): string {
  if (per === undefined) return 'in all';
  const units = [
    ['day', 86_400_000],
    ['hour', 3_600_000],
    ['minute', 60_000],
  ] as const;
  const [unit, length] = units.find(([, length]) => per > length && per % length === 0) ?? ['second', 1_000];
  return `in any ${pluralise(per / length, unit)}`;
}

function Halts(): VNode {
  const live = useLive('halts', (signal) => read('halts', {}, signal));
  // The ID is made when the dialog opens, so that a second try makes no second halt.
  const [haltId, setHaltId] = useState<string>();
  const [lifted, setLifted] = useState<Halt>();
  // A refusal that comes after its dialog was closed must still be seen.
  const attempt = useAttempt();
  const mayHalt = setup.can.includes('halt');
  function close(): void {
    setHaltId(undefined);
    setLifted(undefined);
    refreshViews();
  }
  function halt(id: string, typed: Typed): Promise<void> {
    const [agent, tool, principal] = ['agent', 'tool', 'principal'].map((name) => typed(name).trim() || undefined);
    return command('halt', { id, agent, tool, principal, reason: typed('reason') }).then(close);
  }
  return (
    <>
      <div class="head">
        <h1>Halts</h1>
        {mayHalt && (
          <Button kind="danger" onClick={() => setHaltId(newId())}>
            Halt writes
          </Button>
        )}
      </div>
      <p class="hint">A halt holds payments and other writes, and their undos, until it is lifted. Reading goes on.</p>
      {!haltId && !lifted && <Problem text={attempt.problem} />}
      <Loading live={live} />
      <ul class="listing">
        {live.data?.map((one) => (
          <li key={one.id} class="entry">
            <div>
              <b>Halted: {describeHalt(one)}</b>
              <p>{one.reason}</p>
              <p class="kicker">
                Since <Time at={one.at} />
                {one.by && `, by ${one.by}`}
              </p>
            </div>
            {mayHalt && one.mayLift && <Button onClick={() => setLifted(one)}>Lift</Button>}
          </li>
        ))}
      </ul>
      {live.data?.length === 0 && <p class="empty">Nothing is halted.</p>}
      {haltId && (
        <Dialog
          title="Halt writes"
          action="Halt them"
          isDangerous
          submit={(typed) => halt(haltId, typed)}
          cancel={close}
          attempt={attempt}
        >
          <Field label="Reason" name="reason" required />
          <p class="hint">Leave the boxes below empty to halt all writes. A name must be spelled exactly.</p>
          {!setup.scope.agent && (
            <Field label="Only this agent" name="agent" suggestions={setup.agents?.map(({ name }) => name)} />
          )}
          <Field label="Only this action" name="tool" />
          {!setup.scope.principal && <Field label="Only for this user or customer" name="principal" />}
          <ScopeNote />
        </Dialog>
      )}
      {lifted && (
        <Dialog
          title="Lift this halt?"
          action="Lift the halt"
          cancel={close}
          attempt={attempt}
          submit={(typed) => command('lift', { halt: lifted.id, reason: typed('reason') || undefined }).then(close)}
        >
          <p>It holds {describeHalt(lifted)}. Those that wait are sent at once.</p>
          <Field label="Reason" name="reason" hint="Optional." />
        </Dialog>
      )}
    </>
  );
}

function CapRow({ cap: { name, by, used, max, per } }: { cap: CapUse }): VNode {
  return (
    <li class="entry">
      <div>
        <b>{name}</b> {by && `for ${by}`}
        <p class="kicker">
          {formatNumber(used)} of {formatNumber(max)} used {describePeriod(per)}
        </p>
      </div>
      <meter aria-label={name} value={used} max={max} high={max * 0.8} optimum={0} />
    </li>
  );
}

export function HaltsAndCaps(): VNode {
  const live = useLive('caps', (signal) => read('caps', {}, signal), { every: () => 60_000 });
  const fullestFirst = live.data?.toSorted((one, other) => other.used / other.max - one.used / one.max);
  return (
    <main class="page">
      <Halts />
      <h1 class="second">Caps</h1>
      <Loading live={live} />
      <ul class="listing">
        {fullestFirst?.map((cap) => (
          <CapRow key={JSON.stringify([cap.name, cap.by])} cap={cap} />
        ))}
      </ul>
      {live.data === null && <p class="empty">Caps are shown only to those who see all tasks.</p>}
      {live.data?.length === 0 && <p class="empty">Nothing counts toward a cap at present.</p>}
    </main>
  );
}
