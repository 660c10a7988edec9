// What a task gave back, and what its template was given.
import type { VNode } from 'preact';
import { isObject } from '../../core/json.js';
import { List, Panel } from './parts.js';
import { useReport } from './selection.js';
import { OutputView, ValueView } from './values.js';

export function ResultPanel(): VNode | null {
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

export function TemplatePanel(): VNode | null {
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
