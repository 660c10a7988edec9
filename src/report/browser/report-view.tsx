import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Report } from '../types.js';
import { ChartPanel, UsagePanel } from './chart.js';
import { Details, type FetchValues } from './details.js';
import { PlanPanel } from './graph.js';
import { LogPanel } from './log.js';
import { ResultPanel, TemplatePanel } from './result.js';
import { WithDetails } from './selection.js';
import { ActivityPanel, Header, Pointers } from './summary.js';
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
