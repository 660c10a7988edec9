import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { JsonObject } from '../../../core/json.js';
import { Tabs } from '../parts.js';
import { command, newId, setup } from './api.js';
import { type Editor, useEditor } from './argument-editor.js';
import { readJson, writeJson } from './argument-fields.js';
import { Check, Field, Form, type Typed } from './forms.js';
import { linkTo, remember } from './routes.js';

const boxes = ['agent', 'goal', 'template', 'plan', 'labels', 'approvePlan', 'dryRun'] as const;
const blankPlan = writeJson({ steps: [{ id: 'first', tool: '', args: {} }] });

/** What was sent. Back brings it into the form again, to mend a task that has failed or to follow a dry run. */
type Draft = Partial<Record<(typeof boxes)[number] | 'source', string>> & { inputs?: JsonObject };

/** Where the console has no list of agents, the name is typed. A worker with one agent needs none. */
export function AgentField({ initial, onInput }: { initial?: string; onInput(agent: string): void }): VNode {
  const options = setup.agents?.map(({ name }) => name);
  const hint = options ? undefined : 'Leave it empty if there is only one.';
  return <Field label="Agent" name="agent" initial={initial} options={options} hint={hint} onInput={onInput} />;
}

function readLabels(text: string): Record<string, string> | undefined {
  const pairs = text
    .split(',')
    .filter((pair) => pair.trim())
    .map((pair) => {
      const [, name, value] = /^\s*([^=]+?)\s*=\s*(.+?)\s*$/.exec(pair) ?? [];
      if (!name || !value) throw new Error(`Write the label "${pair.trim()}" as name=value.`);
      return [name, value];
    });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

function Inputs({ initial, share }: { initial: JsonObject; share: { current?: Editor | null } }): VNode {
  share.current = useEditor('Inputs', initial);
  return share.current.boxes;
}

function TemplateFields({
  agent,
  draft,
  editor,
}: {
  agent?: string;
  draft: Draft;
  editor: { current?: Editor | null };
}): VNode {
  const templates = setup.agents?.find(({ name }) => name === agent)?.templates ?? [];
  // A list of suggestions shows only those that match what the box has.
  const [name, setName] = useState(draft.template || (templates.length === 1 ? templates[0]?.name : ''));
  const chosen = templates.find((template) => template.name === name);
  const inputs = (name === draft.template && draft.inputs) || chosen?.inputs || {};
  return (
    <>
      <Field
        label="Template"
        name="template"
        initial={name}
        suggestions={templates.map((one) => one.name)}
        hint={chosen?.description}
        onInput={setName}
      />
      <Inputs key={chosen?.name} initial={inputs} share={editor} />
    </>
  );
}

export function NewTask(): VNode {
  const [{ id, draft }] = useState({ id: newId(), draft: (history.state?.draft ?? {}) as Draft });
  const [agent, setAgent] = useState(draft.agent ?? setup.agents?.[0]?.name);
  const [source, setSource] = useState(draft.source ?? 'goal');
  const editor = useRef<Editor>(null);

  async function start(typed: Typed): Promise<void> {
    if (!typed(source).trim()) throw new Error(`The ${source} is empty.`);
    const inputs = source === 'template' ? editor.current?.read() : undefined;
    const { task } = await command('start', {
      id,
      agent: typed('agent').trim() || undefined,
      ...(source === 'goal' && { goal: typed('goal') }),
      ...(source === 'template' && { template: typed('template').trim(), inputs }),
      ...(source === 'plan' && { plan: readJson(typed('plan'), 'The plan') }),
      labels: readLabels(typed('labels')),
      approvePlan: typed('approvePlan') ? true : undefined,
      dryRun: typed('dryRun') ? true : undefined,
    });
    remember({ draft: { ...Object.fromEntries(boxes.map((name) => [name, typed(name)])), source, inputs } });
    location.assign(linkTo(['tasks', task]));
  }

  return (
    <main class="page">
      <h1>New task</h1>
      <section aria-label="New task">
        <Form action="Start the task" submit={start}>
          <AgentField initial={agent} onInput={setAgent} />
          <Tabs
            name="Start from"
            options={{ goal: 'A goal', template: 'A template', plan: 'A plan' }}
            value={source}
            choose={setSource}
          />
          <div hidden={source !== 'goal'}>
            <Field label="Goal" name="goal" rows={4} initial={draft.goal} />
          </div>
          <div hidden={source !== 'template'} class="part">
            <TemplateFields key={agent} agent={agent} draft={agent === draft.agent ? draft : {}} editor={editor} />
          </div>
          <div hidden={source !== 'plan'}>
            <Field label="Plan" name="plan" hint="As JSON." isJson initial={draft.plan ?? blankPlan} />
          </div>
          <Field
            label="Labels"
            name="labels"
            initial={draft.labels}
            hint="Optional. They help to find the task, such as invoice=INV-7, vendor=Acme."
          />
          <Check label="Ask for approval of the plan before it runs" name="approvePlan" initial={!!draft.approvePlan} />
          <Check label="Dry run: show what it would do, and change nothing" name="dryRun" initial={!!draft.dryRun} />
        </Form>
      </section>
    </main>
  );
}
