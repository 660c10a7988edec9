// The building blocks of the report and the console.
import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';

interface PanelProps {
  title: string;
  controls?: ComponentChildren;
  children: ComponentChildren;
}

export function Panel({ title, controls, children }: PanelProps): VNode {
  return (
    <section aria-label={title}>
      <div class="head">
        <h2>{title}</h2>
        {controls}
      </div>
      {children}
    </section>
  );
}

interface TabsProps {
  name: string;
  /** The labels by value. */
  options: Record<string, string>;
  value: string;
  choose(value: string): void;
}

/** A row of radio buttons. */
export function Tabs({ name, options, value, choose }: TabsProps): VNode {
  const group = useId();
  return (
    <div class="choices" role="radiogroup" aria-label={name}>
      {Object.entries(options).map(([option, label]) => (
        <label key={option}>
          <input type="radio" name={group} checked={option === value} onChange={() => choose(option)} />
          {label}
        </label>
      ))}
    </div>
  );
}

export function List({ title, lines }: { title: string; lines: string[] }): VNode | null {
  if (lines.length === 0) return null;
  return (
    <>
      <h3>{title}</h3>
      <ul>
        {lines.map((line) => (
          <li>{line}</li>
        ))}
      </ul>
    </>
  );
}

/** A row of numbers with their names. One that is `false` is left out. */
export function Figures({ figures }: { figures: Record<string, string | false> }): VNode {
  return (
    <dl class="figures">
      {Object.entries(figures).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

const keyOffsets: Record<string, number> = {
  ArrowDown: 1,
  ArrowRight: 1,
  ArrowUp: -1,
  ArrowLeft: -1,
  PageDown: 15,
  PageUp: -15,
  End: Number.POSITIVE_INFINITY,
  Home: Number.NEGATIVE_INFINITY,
};

/** Makes the buttons inside it one tab stop, through which the arrow keys move. */
export function ArrowKeys(props: { class: string; label: string; children: ComponentChildren }): VNode {
  const group = useRef<HTMLDivElement>(null);
  const current = useRef<Element | null>(null);
  const buttons = (): HTMLButtonElement[] => [...(group.current?.querySelectorAll('button') ?? [])];
  // The tab stop is no state, so that a key press does not draw thousands of rows again.
  const setTabStop = (wanted: EventTarget | null): void => {
    const all = buttons();
    current.current = all.find((button) => button === wanted) ?? all[0] ?? null;
    for (const button of all) button.tabIndex = button === current.current ? 0 : -1;
  };
  useLayoutEffect(() => setTabStop(current.current));
  const move = (event: KeyboardEvent): void => {
    const offset = keyOffsets[event.key];
    if (!offset || event.altKey || event.metaKey) return;
    event.preventDefault();
    const all = buttons();
    const index = all.indexOf(current.current as HTMLButtonElement) + offset;
    all[Math.max(0, Math.min(all.length - 1, index))]?.focus();
  };
  return (
    // biome-ignore lint/a11y/useSemanticElements: a fieldset is for the fields of a form
    <div
      ref={group}
      class={props.class}
      role="group"
      aria-label={props.label}
      onFocusIn={({ target }) => setTabStop(target)}
      onKeyDown={move}
    >
      {props.children}
    </div>
  );
}

// Every page shows every time in the browser's time zone, and names the zone.

/** An ISO string, or milliseconds since the epoch. */
type Moment = string | number | Date;

const format = new Intl.DateTimeFormat(undefined, {
  year: 'numeric',
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: '2-digit',
  second: '2-digit',
  timeZoneName: 'short',
});

export function formatTime(at: Moment): string {
  return format.format(new Date(at));
}

export function Time({ at }: { at: Moment }): VNode {
  return <time dateTime={new Date(at).toISOString()}>{formatTime(at)}</time>;
}
