// biome-ignore-start lint/suspicious/noControlCharactersInRegex: they are what is being removed
const escapes = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P^_X][^\x07\x1b\n]*(?:\x07|\x1b\\))/g;

const controls = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: end

export function stripControls(text: string): string {
  return text.replace(escapes, '').replace(controls, '');
}

/** For text inside one of the command's own lines, where a line break could pass for another line. */
export function oneLine(text: string): string {
  return stripControls(text).replace(/\s+/g, ' ').trim();
}

/** JSON with the control characters that `JSON.stringify` leaves in escaped too, so that none is lost. */
export function toJson(value: unknown, indent?: number): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value ?? null, null, indent).replace(controls, escaped);
}
