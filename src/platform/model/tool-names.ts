import { digestText } from '../digest.js';

const allowed = /^[a-zA-Z0-9_-]{1,64}$/;

export interface ToolNames {
  toWire(name: string): string;
  fromWire(name: string): string;
}

/** Gives a stand-in to each name that a provider would refuse. A name that is fine always stays itself. */
export function mapToolNames(names: string[]): ToolNames {
  const originals = new Map(names.filter((name) => allowed.test(name)).map((name) => [name, name]));
  const standIns = new Map<string, string>();
  for (const name of new Set(names.filter((name) => !allowed.test(name)).sort())) {
    const plain = name.replace(/[^a-zA-Z0-9_-]/g, '_');
    const isUsable = allowed.test(plain) && /[a-z]/i.test(plain) && !originals.has(plain);
    const standIn = isUsable ? plain : `${plain.slice(0, 55)}_${digestText(name).slice(0, 8)}`;
    originals.set(standIn, name);
    standIns.set(name, standIn);
  }
  return { toWire: (name) => standIns.get(name) ?? name, fromWire: (name) => originals.get(name) ?? name };
}
