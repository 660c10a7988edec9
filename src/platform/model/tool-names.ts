import { digestText } from '../digest.js';

// Gemini also refuses a name that starts with a digit or a dash.
const allowed = /^[a-zA-Z_][\w-]{0,63}$/;

export interface ToolNames {
  toWire(name: string): string;
  fromWire(name: string): string;
}

/** Gives an alias to each tool name that a provider would refuse. Valid names are left unchanged. */
export function mapToolNames(names: string[]): ToolNames {
  const originals = new Map(names.filter((name) => allowed.test(name)).map((name) => [name, name]));
  const aliases = new Map<string, string>();
  for (const name of new Set(names.filter((name) => !allowed.test(name)).sort())) {
    const plain = name.replace(/[^a-zA-Z0-9_-]/g, '_').replace(/^[\d-]/, '_$&');
    const isUsable = allowed.test(plain) && /[a-z]/i.test(plain) && !originals.has(plain);
    const alias = isUsable ? plain : `${plain.slice(0, 55)}_${digestText(name).slice(0, 8)}`;
    originals.set(alias, name);
    aliases.set(name, alias);
  }
  return { toWire: (name) => aliases.get(name) ?? name, fromWire: (name) => originals.get(name) ?? name };
}
