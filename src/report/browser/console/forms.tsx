// The parts of every form. Their boxes hold what was typed, so a refusal or a live update loses nothing.
import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';

export interface Attempt {
  isBusy: boolean;
  problem?: string;
  run(action: () => unknown): Promise<void>;
}

/** Runs one action at a time, and keeps why it failed. */
export function useAttempt(): Attempt {
  const [state, setState] = useState<Omit<Attempt, 'run'>>({ isBusy: false });
  const isRunning = useRef(false);
  async function run(action: () => unknown): Promise<void> {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    try {
      await action();
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, problem: (error as Error).message });
    }
    isRunning.current = false;
  }
  return { ...state, run };
}

export function Problem({ text }: { text?: string }): VNode {
  return (
    <p class="problem" role="alert">
      {text}
    </p>
  );
}

interface ButtonProps {
  kind?: string;
  /** Without it, the button submits its form. */
  onClick?(): void;
  children: ComponentChildren;
}

/** It is never disabled, because it would lose the focus. */
export function Button({ kind = '', onClick, children }: ButtonProps): VNode {
  // The second click of a double click could land on what has moved into its place.
  const click = (event: MouseEvent): void => (event.detail > 1 ? event.preventDefault() : onClick?.());
  return (
    <button type={onClick ? 'button' : 'submit'} class={`button ${kind}`} onClick={click}>
      {children}
    </button>
  );
}

/** What the form's box of this name holds. A checkbox that is not ticked holds nothing. */
export type Typed = (name: string) => string;

interface FormProps {
  /** The label of the button that submits. */
  action: string;
  isDangerous?: boolean;
  submit(typed: Typed): unknown;
  /** A form that can be cancelled was opened by the user, so it takes the focus. */
  cancel?(): void;
  /** Given by an owner that outlives the form, and must show a late refusal. */
  attempt?: Attempt;
  children?: ComponentChildren;
}

export function Form({ action, isDangerous, submit, cancel, attempt: given, children }: FormProps): VNode {
  const own = useAttempt();
  const attempt = given ?? own;
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    if (cancel) form.current?.querySelector<HTMLElement>('input, textarea, select, button')?.focus();
  }, []);
  function onSubmit(event: Event): void {
    event.preventDefault();
    const data = new FormData(form.current ?? undefined);
    void attempt.run(() => submit((name) => `${data.get(name) ?? ''}`));
  }
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'Escape') cancel?.();
    // An Enter that is still held from opening the form must not confirm it.
    if (event.key === 'Enter' && event.repeat) return void event.preventDefault();
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.current?.requestSubmit();
  }
  return (
    <form ref={form} aria-busy={attempt.isBusy} onSubmit={onSubmit} onKeyDown={onKeyDown}>
      {children}
      <Problem text={attempt.problem} />
      <div class="actions">
        <Button kind={isDangerous ? 'danger solid' : 'primary'}>{action}</Button>
        {cancel && <Button onClick={cancel}>Cancel</Button>}
      </div>
    </form>
  );
}

export function Dialog({ title, children, ...form }: FormProps & { title: string; cancel(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing gives the focus back to what opened it.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={form.cancel}>
      <Form {...form}>
        <h2>{title}</h2>
        {children}
      </Form>
    </dialog>
  );
}

interface FieldProps {
  label: string;
  name?: string;
  hint?: string;
  initial?: string;
  /** Makes it a box of several lines. */
  rows?: number;
  isJson?: boolean;
  /** Makes it a list to choose from. */
  options?: string[];
  /** Offered while any other text can be typed. */
  suggestions?: string[];
  required?: boolean;
  onInput?(text: string): void;
}

export function Field(props: FieldProps): VNode {
  const { label, name, hint, initial = '', rows, isJson, options, suggestions, required, onInput } = props;
  const id = useId();
  const [text, setText] = useState(initial);
  const shared = {
    id,
    name,
    required,
    value: text,
    autocomplete: 'off',
    'aria-describedby': hint && `${id}-hint`,
    onInput({ currentTarget }: Event): void {
      const { value } = currentTarget as HTMLInputElement;
      setText(value);
      onInput?.(value);
    },
  };
  const choices = (options ?? suggestions)?.map((option) => (
    <option key={option} value={option}>
      {option}
    </option>
  ));
  const lines = isJson ? Math.max(3, Math.min(18, initial.split('\n').length + 1)) : rows;
  const box = lines ? (
    <textarea {...shared} rows={lines} class={isJson ? 'json' : ''} spellcheck={!isJson} autocapitalize="off" />
  ) : (
    <input {...shared} type="text" autocapitalize="off" list={suggestions && `${id}-list`} />
  );
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options ? <select {...shared}>{choices}</select> : box}
      {suggestions && <datalist id={`${id}-list`}>{choices}</datalist>}
      <p class="hint" id={`${id}-hint`}>
        {hint}
      </p>
    </div>
  );
}

export function Check({ label, name, initial }: { label: string; name: string; initial?: boolean }): VNode {
  return (
    <label class="check">
      <input type="checkbox" name={name} defaultChecked={initial} />
      {label}
    </label>
  );
}
