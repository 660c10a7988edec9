import { clip, type JsonObject } from '../../core/json.js';
import { soleReference, withoutReferences } from '../../core/references.js';
import { closest } from '../../core/suggest.js';

interface Known {
  steps: ReadonlyMap<string, unknown>;
  inputs?: JsonObject;
  hasItem: boolean;
}

const braced = /(\{\{?)\s*([\p{L}\p{N}_-]+)(?:([.[])["']?([\p{L}\p{M}\p{N}_-]*))?[^{}\n]{0,200}\}{0,2}/gu;
const forms =
  'Write {{steps.ID.field}}, {{inputs.NAME}}, {{item}} or {{task.startedAt}}. Code and filters go in {{expr: …}}.';

/** Reports braces that look like a mistyped reference. Other braces, such as a mail template's, are plain text. */
export function* malformedReferences(text: string, known: Known): Generator<string> {
  const rest = withoutReferences(text);
  const [unclosed] = /\{\{\s*(?:expr|js):.{0,100}/.exec(rest) ?? [];
  if (unclosed) yield `has the malformed reference ${unclosed}. Close its quotes and braces.`;
  for (const match of rest.matchAll(braced)) {
    const [found, opening, root = '', separator, name = ''] = match;
    const isAlone = found === text.trim();
    const meant = meantRoot({ root, name, isDouble: opening === '{{', hasPath: Boolean(separator), isAlone }, known);
    if (meant === undefined) continue;
    const path = found.replace(/^\{+\s*|\}+$/g, '').slice(root.length);
    const repaired = meant === 'task' ? '{{task.startedAt}}' : `{{${meant}${path.trimEnd()}}}`;
    const hint = soleReference(repaired) ? `Did you mean ${repaired}?` : forms;
    yield `has the malformed reference ${clip(found.trim(), 100)}. ${hint}`;
  }
}

interface Braces {
  root: string;
  /** The first key after the root. */
  name: string;
  isDouble: boolean;
  hasPath: boolean;
  isAlone: boolean;
}

function meantRoot({ root, name, isDouble, hasPath, isAlone }: Braces, known: Known): string | undefined {
  const isBeyondDoubt = (exact: string): boolean => isDouble && hasPath && (root === exact || isAlone);
  if (/^steps?$/i.test(root) && (known.steps.has(name) || isBeyondDoubt('steps'))) return 'steps';
  if (/^inputs?$/i.test(root) && (Object.hasOwn(known.inputs ?? {}, name) || isBeyondDoubt('inputs'))) return 'inputs';
  if (!isDouble) return undefined;
  if (root === 'item' && known.hasItem) return 'item';
  if (root === 'task' && closest(name, ['startedAt'])) return 'task';
  return isAlone && known.steps.has(root) ? `steps.${root}` : undefined;
}
