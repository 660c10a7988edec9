// Shows the file that `ynuo replay --json` has written. It is read in the browser and sent nowhere.
import type { VNode } from 'preact';
import { useErrorBoundary, useState } from 'preact/hooks';
import type { ReplayDifference, ReplayedTask, ReplayReport } from '../../../core/replay-report.js';
import { formatNumber, pluralise } from '../../format.js';
import { ValueView } from '../values.js';
import { Button, Problem, useAttempt } from './forms.js';
import { Changes } from './request-facts.js';
import { linkTo } from './routes.js';

const pageSize = 50;
const notAReplay = 'This is not a file from "ynuo replay --json".';
const tones = { new: 'running', gone: 'failure', changed: 'warning' };
/** It outlives the view, so that Back from a task finds the file still open. */
let opened: { name: string; report: ReplayReport } | undefined;

function Difference({ difference: { kind, tool, before, after, changes } }: { difference: ReplayDifference }): VNode {
  const { args = null, item, approval } = after ?? before ?? {};
  return (
    <>
      <p>
        <b class={`state ${tones[kind]}`}>{kind}</b>
        <b>{tool}</b>
        {item !== undefined && `, item ${item}`}
        {approval && `, needs the approval of ${approval}`}
      </p>
      {changes && <Changes changes={changes} />}
      <ValueView value={args} />
    </>
  );
}

function ReplayedCard({ task }: { task: ReplayedTask }): VNode {
  const { taskId, agent, before, after, reason, differences, refused, notRehearsed } = task;
  const notes = [
    after && after !== before && `It ended as ${before}, and would now end as ${after}. ${reason?.message ?? ''}`,
    ...refused.map(({ tool, message }) => `${tool} would be refused: ${message}`),
    ...notRehearsed.map(({ stepId, why }) => `Not compared${stepId ? `, the step "${stepId}"` : ''}: ${why}`),
  ];
  return (
    <article class="request" aria-label={taskId}>
      <h2>
        <a href={linkTo(['tasks', taskId])}>{taskId}</a> <span class="kicker">{agent}</span>
      </h2>
      {differences.map((difference) => (
        <Difference key={difference} difference={difference} />
      ))}
      {notes.map(
        (note) =>
          note && (
            <p key={note} class="notice">
              {note}
            </p>
          ),
      )}
    </article>
  );
}

function Differences({ name, report: { totals, budget, tasks } }: { name: string; report: ReplayReport }): VNode {
  const [count, setCount] = useState(pageSize);
  const [error] = useErrorBoundary();
  if (error) return <Problem text={notAReplay} />;
  const list = (names: (keyof typeof totals)[]): string =>
    names.map((one) => `${formatNumber(totals[one])} ${one}`).join(', ');
  return (
    <>
      <section aria-label="Totals">
        <h2>{name}</h2>
        <p>
          {pluralise(totals.tasks, 'task')}: {list(['same', 'different', 'incomplete'])}.
        </p>
        <p>
          {pluralise(totals.writes, 'recorded write')}: {list(['new', 'gone', 'changed'])}.
        </p>
        {budget.isSpent && <p class="caution">The budget for models ran out, so some tasks are incomplete.</p>}
      </section>
      {tasks.slice(0, count).map((task) => (
        <ReplayedCard key={task.taskId} task={task} />
      ))}
      {tasks.length > count && <Button onClick={() => setCount(count + pageSize)}>Show more</Button>}
    </>
  );
}

async function readReport(file: File): Promise<ReplayReport> {
  const report = (await new Response(file).json().catch(() => null)) as ReplayReport | null;
  const totals = ['tasks', 'same', 'different', 'incomplete', 'writes', 'new', 'gone', 'changed'] as const;
  if (
    report?.budget &&
    Array.isArray(report.tasks) &&
    totals.every((name) => typeof report.totals?.[name] === 'number')
  )
    return report;
  throw new Error(notAReplay);
}

export function Replay(): VNode {
  const attempt = useAttempt();
  async function open(file?: File): Promise<void> {
    opened = undefined;
    opened = file && { name: file.name, report: await readReport(file) };
  }
  return (
    <main class="page">
      <h1>Replay</h1>
      <p class="hint">
        A replay shows what past tasks would have done under new rules or instructions. A developer makes its file with{' '}
        <code>ynuo replay --json</code>. The file stays on your device.
      </p>
      <input
        type="file"
        accept=".json"
        aria-label="The replay's file"
        onChange={({ currentTarget }) => attempt.run(() => open(currentTarget.files?.[0]))}
      />
      <Problem text={attempt.problem} />
      {opened && <Differences key={opened} {...opened} />}
    </main>
  );
}
