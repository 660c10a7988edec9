// Puts values back in place of their placeholders. The client does this too, so nothing here may load the store.
import { type Edit, escapeJson, mapStrings, type Place } from './map-strings.js';
import { placeholders } from './spans.js';

/** What a placeholder stands for. */
export interface Original {
  value: string;
  /** It was a JSON number. */
  isNumber?: boolean;
  /** How a JSON text spelled it, where that is not how `JSON.stringify` does. */
  spelling?: string;
}

/** One occurrence of a placeholder, with the text that holds it. */
interface Use extends Place {
  placeholder: string;
  text: string;
}

/** A placeholder for which `lookUp` gives nothing stays. */
export function restoreWith<T>(value: T, lookUp: (use: Use) => Original | undefined): T {
  return mapStrings(value, (text, place) => {
    if (!text.includes('[')) return [];
    return [...text.matchAll(placeholders)].flatMap(({ 0: placeholder, index }): Edit[] => {
      const original = lookUp({ ...place, placeholder, text });
      if (!original) return [];
      const { value: real, isNumber, spelling } = original;
      return [
        {
          start: index,
          end: index + placeholder.length,
          changesType: isNumber && text === placeholder && place.field !== undefined,
          write: (_source, depth) => (depth > 0 && spelling) || escapeJson(real, depth),
        },
      ];
    });
  });
}

export function placeholdersIn(value: unknown): string[] {
  const found = new Set<string>();
  restoreWith(value, ({ placeholder }) => void found.add(placeholder));
  return [...found];
}
