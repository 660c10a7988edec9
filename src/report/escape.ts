const unprintable = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out the characters that could steer a terminal or reorder a line, as JSON would write them. */
export function escapeControls(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(unprintable, spelled);
}

/** For values that a person approves: also spells out what takes no room, apart from the joiners that scripts need. */
export function spellInvisible(text: string): string {
  return text.replace(unprintable, spelled).replace(/[^\P{Cf}\u200c\u200d]/gu, spelled);
}

function spelled(character: string): string {
  return character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** A copy with every text in it made visible. */
export function escapeStrings<T>(value: T): T {
  return JSON.parse(
    JSON.stringify(value, (_key, inner: unknown) => (typeof inner === 'string' ? escapeControls(inner) : inner)),
  );
}

export function escapeLine(text: string): string {
  return escapeControls(text).replace(/\s+/g, ' ').trim();
}
