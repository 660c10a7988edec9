import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { isObject } from '../../core/json.js';
import type { Report } from '../types.js';
import { ChartPanel, UsagePanel } from './chart.js';
import { Details, type FetchValues } from './details.js';
import { PlanPanel } from './graph.js';
import { LogPanel } from './log.js';
import { List, Panel } from './parts.js';
import { useReport, WithDetails } from './selection.js';
import { ActivityPanel, Header, Pointers } from './summary.js';
import { OutputView, ValueView } from './values.js';
import { WritesPanel } from './writes.js';

interface Props {
  /** A later one of the same task keeps the reader's focus, choices and scroll positions. */
  report: Report;
  /** Goes below the header. */
  controls?: ComponentChildren;
  /** Asks for large values that the report has only by reference. */
  fetchValues?: FetchValues;
}

/** A task's report, in a file or in the console. What staff need comes first, and what developers need after it. */
export function ReportView({ report, controls, fetchValues }: Props): VNode {
  const [problemRequests, setProblemRequests] = useState(0);
  return (
    <WithDetails
      key={report.tasks[0].id}
      report={report}
      details={(choice) => <Details choice={choice} fetchValues={fetchValues} />}
    >
      <main>
        <Header />
        {controls}
        <Pointers showProblems={() => setProblemRequests(problemRequests + 1)} />
        <ActivityPanel />
        <WritesPanel />
        <ResultPanel />
        <TemplatePanel />
        {report.entries.length > 0 && (
          <>
            <PlanPanel />
            <ChartPanel />
            <UsagePanel />
            <LogPanel problemRequests={problemRequests} />
          </>
        )}
      </main>
    </WithDetails>
  );
}

// What a task gave back, and what its template was given.

function ResultPanel(): VNode | null {
  const { result } = useReport().report;
  if (!result) return null;
  const { status, output, goals = [], verification, notRehearsed } = result;
  const isEmpty = output === null || (isObject(output) && Object.keys(output).length === 0);
  const hasOutput = output !== undefined && (!isEmpty || (status === 'done' && !notRehearsed));
  // A task that is done has its unmet goals at the top, and one goal alone would only repeat the reason.
  const unmet = status === 'done' || goals.length === 1 ? [] : goals.filter(({ met }) => !met);
  const findings = verification?.status === 'unverified' ? verification.findings : [];
  if (!hasOutput && unmet.length + findings.length === 0) return null;
  return (
    <Panel title="Result">
      {hasOutput && status !== 'done' && <h3>Results so far</h3>}
      {hasOutput && <OutputView value={output} />}
      <List title="Goals that were not met" lines={unmet.map(({ text, why }) => `${text}: ${why}`)} />
      <List title="The result is unverified" lines={findings} />
    </Panel>
  );
}

function TemplatePanel(): VNode | null {
  const [{ template, inputs = {} }] = useReport().report.tasks;
  if (template === undefined) return null;
  return (
    <Panel title="Template" controls={<code>{template}</code>}>
      <div class="output">
        {JSON.stringify(inputs) === '{}' ? <p class="caption">It has no inputs.</p> : <ValueView value={inputs} />}
      </div>
    </Panel>
  );
}
