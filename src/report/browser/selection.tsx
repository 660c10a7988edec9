// What the reader has chosen to see in the details pane, and how it opens and closes.
import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { withItem } from '../format.js';
import type { Entry, Report } from '../types.js';

/** A `step` without `stepId` is what the task did outside its steps. `version` picks one of the task's plans. */
export type Choice =
  | { kind: 'entry'; position: number }
  | { kind: 'write'; requestId: string; stepId: string; item?: number }
  | { kind: 'step'; taskId: string; stepId?: string; version?: number };

interface ReportContext {
  report: Report;
  /** The step's ID and item, prefixed with the path of the sub-agents that led to it. */
  placeOf(entry: Entry): string;
  /** A click handler that shows this in the details pane. */
  opens(choice: Choice): (event: MouseEvent) => void;
}

const Context = createContext<ReportContext>(undefined as never);

export function useReport(): ReportContext {
  return useContext(Context);
}

interface Props {
  report: Report;
  details(choice: Choice): ComponentChildren;
  children: ComponentChildren;
}

/** Puts the details pane beside its children. A new choice draws only the pane again. */
export function WithDetails({ report, details, children }: Props): VNode {
  const [choice, setChoice] = useState<Choice>();
  const pane = useRef<HTMLElement>(null);
  const opener = useRef<HTMLElement | null>(null);
  const wantsFocus = useRef(false);

  const close = (): void => {
    setChoice(undefined);
    opener.current?.removeAttribute('aria-current');
    opener.current?.focus();
    opener.current = null;
  };
  const leave = useBackButton(choice !== undefined, close);

  const context = useMemo((): ReportContext => {
    const paths = new Map(report.tasks.map(({ id, path }) => [id, path]));
    return {
      report,
      placeOf: ({ taskId, stepId = '', item }) => withItem(`${paths.get(taskId) ?? ''}${stepId}`, item),
      opens: (chosen) => (event) => {
        event.stopPropagation();
        const button = (event.currentTarget as Element).closest('button');
        if (!pane.current?.contains(button)) {
          opener.current?.removeAttribute('aria-current');
          button?.setAttribute('aria-current', 'true');
          opener.current = button;
        }
        // A click that has no count came from the keyboard.
        wantsFocus.current = event.detail === 0;
        setChoice({ ...chosen });
      },
    };
  }, [report]);

  useLayoutEffect(() => {
    pane.current?.scrollTo(0, 0);
    if (choice && wantsFocus.current) pane.current?.focus({ preventScroll: true });
  }, [choice]);

  return (
    <Context.Provider value={context}>
      <div class="report">
        {children}
        <aside ref={pane} class={choice ? 'filled' : ''} aria-label="Details" tabIndex={-1}>
          {choice ? (
            <>
              {details(choice)}
              <button type="button" class="close" aria-label="Close the details" onClick={leave}>
                Close
              </button>
            </>
          ) : (
            <>
              <p>Choose a write, a step, a bar or a line of the log to see it here.</p>
              <p>
                Tab moves between the parts of the page, and the arrow keys within one. Enter opens, and Esc returns.
              </p>
            </>
          )}
        </aside>
      </div>
    </Context.Provider>
  );
}

/** Open details are one entry of the browser's history, so that Back closes them and stays on the page. */
function useBackButton(isOpen: boolean, close: () => void): () => void {
  const [isGoingBack, setGoingBack] = useState(false);
  const leave = (): void => {
    if (!isOpen) return;
    close();
    if (isGoingBack || !history.state?.details) return;
    setGoingBack(true);
    history.back();
  };
  useLayoutEffect(() => {
    if (isOpen && !isGoingBack && !history.state?.details) history.pushState({ details: true }, '');
    const listening = new AbortController();
    const onKey = ({ key, target }: KeyboardEvent): void => {
      if (key === 'Escape' && !(target instanceof Element && target.closest('dialog'))) leave();
    };
    addEventListener('keydown', onKey, listening);
    addEventListener('popstate', () => (isGoingBack ? setGoingBack(false) : close()), listening);
    return () => listening.abort();
  }, [isOpen, isGoingBack]);
  return leave;
}
