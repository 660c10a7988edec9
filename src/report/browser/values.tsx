// How arguments and results are shown. Whatever they hold stays text.
import type { ComponentChildren, VNode } from 'preact';
import { isObject, type Json } from '../../core/json.js';
import { spellInvisible } from '../format.js';

const markdownTable = /^(\|.*\|[ \t]*\n\|(?: *:?-+:? *\|)+[ \t]*(?:\n\|.*\|[ \t]*)*)$/m;
const maxColumns = 30;

/** A text stands in quotes and keeps its lines, so that a long one can be read. */
export function Exact({ value }: { value: unknown }): VNode {
  if (typeof value === 'string') return <pre class="text">{spellInvisible(value)}</pre>;
  return value === undefined ? <i>nothing</i> : <pre>{spellInvisible(JSON.stringify(value, null, 2))}</pre>;
}

/** Every field with its exact value, and below it what `note` says of it. */
export function ValueView({ value, note }: { value: Json; note?(name: string): ComponentChildren }): VNode {
  if (!isObject(value) || Object.keys(value).length === 0)
    return (
      <div class="fields">
        <Exact value={value} />
      </div>
    );
  return (
    <dl class="fields">
      {Object.entries(value).map(([name, inner]) => (
        <div key={name}>
          <dt>{spellInvisible(name)}</dt>
          <dd>
            <Exact value={inner} />
            {note?.(name)}
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** A table keeps its columns and scrolls sideways, where wrapped text would lose them. */
function Table({ rows: [head = [], ...rows] }: { rows: string[][] }): VNode {
  const row = (Cell: 'th' | 'td', cells: string[]): VNode => (
    <tr>
      {cells.map((cell) => (
        <Cell class={cell.length > 24 ? 'prose' : ''}>{cell}</Cell>
      ))}
    </tr>
  );
  return (
    <div class="data">
      <table>
        <thead>{row('th', head)}</thead>
        <tbody>{rows.map((cells) => row('td', cells))}</tbody>
      </table>
    </div>
  );
}

/** Text as it is, apart from its Markdown tables. */
export function TextView({ text }: { text: string }): VNode {
  const blocks = text.split(markdownTable).map((block, index) => {
    if (index % 2 === 1) return <Table rows={block.split('\n').toSpliced(1, 1).map(cellsOf)} />;
    const rest = block.replace(/^\n+/, '').trimEnd();
    return rest !== '' && <pre>{rest}</pre>;
  });
  return <>{blocks}</>;
}

function cellsOf(line: string): string[] {
  const cells =
    line
      .trim()
      .slice(1)
      .match(/(?:\\.|[^\\|])*\|/g) ?? [];
  return cells.map((cell) =>
    cell
      .slice(0, -1)
      .trim()
      .replace(/\\([\\`*_[\]|~&])/g, '$1')
      .replaceAll('&lt;', '<'),
  );
}

/** A result, with a table for each Markdown table and each list of flat records in it. */
export function OutputView({ value }: { value: Json }): VNode {
  return <div class="output">{drawOutput(value)}</div>;
}

function drawOutput(value: Json): VNode | VNode[] {
  if (typeof value === 'string') return <TextView text={value} />;
  const rows = rowsOf(value);
  if (rows) return <Table rows={rows} />;
  if (!isObject(value) || !hasTable(value)) return <pre>{JSON.stringify(value, null, 2)}</pre>;
  return Object.entries(value).flatMap(([name, inner]) => [
    <h3>{spellInvisible(name)}</h3>,
    <OutputView value={inner as Json} />,
  ]);
}

function hasTable(value: Json): boolean {
  if (typeof value === 'string') return markdownTable.test(value);
  return isObject(value) ? (Object.values(value) as Json[]).some(hasTable) : rowsOf(value) !== undefined;
}

function rowsOf(value: Json): string[][] | undefined {
  if (!Array.isArray(value) || value.length < 2 || !value.every(isObject)) return undefined;
  const records = value as Record<string, Json>[];
  const names = [...new Set(records.flatMap(Object.keys))];
  const isFlat = records.every((record) => Object.values(record).every((cell) => !cell || typeof cell !== 'object'));
  if (!isFlat || names.length === 0 || names.length > maxColumns) return undefined;
  const cellOf = (record: object, name: string): string =>
    Object.hasOwn(record, name) ? `${Reflect.get(record, name)}` : '';
  return [names.map(spellInvisible), ...records.map((record) => names.map((name) => cellOf(record, name)))];
}
