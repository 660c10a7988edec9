// Finds what to change in the strings of a JSON text, so that the text stays valid and all else keeps its spelling.

/** Where a text stands. */
export interface Place {
  /** The name of the field that holds the text or its list. It is absent where the text is itself a field's name. */
  field?: string;
  /** The text is the digits of a number. */
  isNumber?: boolean;
  /** The text is a string of a JSON text. */
  inJsonText?: boolean;
}

export interface Edit {
  start: number;
  end: number;
  /** The edit covers a whole value, and turns a number into a string or a string into a number. */
  changesType?: boolean;
  /** How many JSON strings, one inside the other, hold the stretch. Default: 0. */
  depth?: number;
  /** The new text, given the stretch as it is spelled, with all its escapes. */
  write(source: string, depth: number): string;
}

/** The edits of one text, in order. */
export type Editor = (text: string, place: Place) => Edit[];

/** Smaller numbers are neither phone nor card numbers. */
export const longNumber = /^\d{7,}$/;

export function escapeJson(text: string, depth: number): string {
  return depth === 0 ? text : escapeJson(JSON.stringify(text).slice(1, -1), depth - 1);
}

export function isJsonText(text: string): boolean {
  if (!/^\s*(?:\{\s*"|\[\s*["{[\d])/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

export function editsOf(text: string, place: Place, editor: Editor): Edit[] {
  return isJsonText(text) ? editsOfJson(text, editor) : editor(text, place);
}

function endOfString(json: string, start: number): number {
  let index = start + 1;
  while (json[index] !== '"') index += json[index] === '\\' ? 2 : 1;
  return index + 1;
}

/** Moves the edits of a string's content to where they are in the JSON text, in which the string opens at `start`. */
function placedInString(json: string, start: number, end: number, edits: Edit[]): Edit[] {
  let index = start + 1;
  let decoded = 0;
  const indexOf = (offset: number): number => {
    for (; decoded < offset; decoded += 1) index += json[index] !== '\\' ? 1 : json[index + 1] === 'u' ? 6 : 2;
    return index;
  };
  return edits.map(({ write, changesType, depth = 0, ...range }) =>
    changesType
      ? { start, end, write }
      : { start: indexOf(range.start), end: indexOf(range.end), depth: depth + 1, write },
  );
}

function editsOfJson(json: string, editor: Editor): Edit[] {
  const token = /["{}]|-?\d[\d.eE+-]*/g;
  const colon = /\s*:/y;
  const outer: { key: string; name?: string }[] = [];
  let object: (typeof outer)[number] = { key: '' };
  const edits: Edit[] = [];
  for (let match = token.exec(json); match; match = token.exec(json)) {
    const [first] = match;
    const start = match.index;
    // Headers and variables often come as { name, value }.
    const field = (object.key === 'value' && object.name) || object.key;
    if (first === '{') {
      outer.push(object);
      object = { key: '' };
    } else if (first === '}') {
      object = outer.pop() ?? object;
    } else if (first === '"') {
      const end = endOfString(json, start);
      token.lastIndex = end;
      colon.lastIndex = end;
      const spelled = json.slice(start + 1, end - 1);
      const text: string = spelled.includes('\\') ? JSON.parse(`"${spelled}"`) : spelled;
      const isName = colon.test(json);
      if (isName) object.key = text;
      else if (object.key === 'name') object.name = text;
      const inside = isName ? editor(text, { inJsonText: true }) : editsOf(text, { field, inJsonText: true }, editor);
      if (inside.length > 0) for (const edit of placedInString(json, start, end, inside)) edits.push(edit);
    } else if (longNumber.test(first)) {
      for (const { write } of editor(first, { field, isNumber: true, inJsonText: true })) {
        const quoted: Edit['write'] = (source, depth) => escapeJson(`"${write(source, depth)}"`, depth);
        edits.push({ start, end: token.lastIndex, write: quoted });
      }
    }
  }
  return edits;
}
