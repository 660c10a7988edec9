import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { isObject, type Json, type JsonObject } from '../../../core/json.js';
import { spellInvisible } from '../../format.js';
import { applyTexts, fillDefaults, listFields, readJson, writeJson } from './argument-fields.js';
import { Field, Problem } from './forms.js';

export interface Editor {
  boxes: VNode;
  /** Throws where a box can't be read. */
  read(): JsonObject;
}

/** Boxes for the values of an object, with JSON as the way out. What was typed goes along from one to the other. */
export function useEditor(label: string, initial: JsonObject, schema?: Json): Editor {
  const [base, setBase] = useState(initial);
  const [texts, setTexts] = useState<Record<number, string>>({});
  const [json, setJson] = useState<string>();
  const [problem, setProblem] = useState<string>();
  const fields = useMemo(() => listFields(base, schema), [base]);

  function read(): JsonObject {
    const value = json === undefined ? applyTexts(base, fields, texts) : readJson(json, `The ${label.toLowerCase()}`);
    if (!isObject(value)) throw new Error(`The ${label.toLowerCase()} must stand in braces. Write {} for none.`);
    return fillDefaults(value as JsonObject, initial, schema) as JsonObject;
  }
  function toggle(): void {
    try {
      const value = read();
      setBase(value);
      setTexts({});
      setJson(json === undefined ? writeJson(value) : undefined);
      setProblem(undefined);
    } catch (error) {
      setProblem((error as Error).message);
    }
  }

  const inFields = fields.map(({ path, kind, initial, options, description, isOptional }, index) => (
    <Field
      key={JSON.stringify(path)}
      label={spellInvisible(path.join(' › '))}
      hint={[description, isOptional && 'Optional.', kind === 'json' && !options && 'As JSON.']
        .filter(Boolean)
        .join(' ')}
      initial={initial}
      options={options}
      isJson={kind === 'json'}
      rows={kind === 'text' && /\n|.{80}/.test(initial) ? 4 : undefined}
      onInput={(text) => setTexts((earlier) => ({ ...earlier, [index]: text }))}
    />
  ));
  const boxes = (
    <>
      <div class="boxes">
        {json === undefined ? inFields : <Field label={label} isJson initial={json} onInput={setJson} />}
      </div>
      <button type="button" class="link" onClick={toggle}>
        {json === undefined ? 'Edit as JSON' : 'Edit in fields'}
      </button>
      <Problem text={problem} />
    </>
  );
  return { boxes, read };
}
