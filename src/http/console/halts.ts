// Halts and caps. They span tenants, so a user with a narrower scope gets only a part of them.

import type { Halt } from '../../core/contracts/controls.js';
import { digest } from '../../platform/digest.js';
import * as is from '../../platform/options.js';
import { scrub } from '../../platform/redaction/scrub.js';
import type { Commands, Reads } from '../../report/console-api.js';
import { HttpError } from '../common/serving.js';
import { type Calls, type ConsoleAccess, name, nonce } from './access.js';

/** A store takes 1,000, and no one scope may use them up. */
const maxOfScope = 20;
const scoped = ['principal', 'agent'] as const;

/** A halt's ID says under which scope it was made, so that no tenant lifts what an operator has put on it. */
function prefixOf({ scope }: ConsoleAccess): string {
  return `halt-${digest(scope.principal ?? null, scope.agent ?? null).slice(0, 12)}-`;
}

function isOwn(access: ConsoleAccess, { id }: Pick<Halt, 'id'>): boolean {
  return access.seesAll || id.startsWith(prefixOf(access));
}

async function haltsInScope(access: ConsoleAccess): Promise<Halt[]> {
  const { scope } = access;
  const all = await (await access.reader())('listHalts', {});
  return all.filter((halt) => scoped.every((key) => !scope[key] || !halt[key] || halt[key] === scope[key]));
}

export const haltReads: Calls<Pick<Reads, 'halts' | 'caps'>> = {
  halts: {
    needs: 'view',
    fields: {},
    run: async (access) =>
      (await haltsInScope(access)).map((halt) =>
        isOwn(access, halt)
          ? { ...halt, mayLift: access.user.can.includes('halt') }
          : { ...halt, by: undefined, mayLift: false },
      ),
  },
  caps: {
    needs: 'view',
    fields: {},
    run: async (access) => (access.seesAll ? (await (await access.reader())('listReservations', {})).caps : null),
  },
};

export const haltCommands: Calls<Pick<Commands, 'halt' | 'lift'>> = {
  halt: {
    needs: 'halt',
    fields: {
      id: nonce,
      reason: name,
      agent: is.filledText.optional(),
      tool: is.filledText.optional(),
      principal: is.filledText.optional(),
    },
    async run(access, { id: made, reason, ...named }) {
      const { scope, by } = access;
      if (scoped.some((key) => scope[key] && named[key] && named[key] !== scope[key]))
        throw new HttpError(403, 'You can halt only the tasks that you can see.');
      const id = prefixOf(access) + digest(by, made, named).slice(0, 12);
      const others = (await haltsInScope(access)).filter((halt) => isOwn(access, halt) && halt.id !== id);
      if (!access.seesAll && others.length >= maxOfScope)
        throw new HttpError(409, `${maxOfScope} halts are in force. Lift some, and put a wider one in their place.`);
      await (await access.reader())('addHalt', { ...named, ...scope, id, reason: scrub(reason), by });
      const halt = (await haltsInScope(access)).find((inForce) => inForce.id === id);
      if (!halt) throw new HttpError(409, 'This halt was made, and has been lifted since.');
      return halt;
    },
  },
  lift: {
    needs: 'halt',
    fields: { halt: name, reason: is.text.optional() },
    async run(access, { halt: id, reason }) {
      if (!isOwn(access, { id }))
        throw new HttpError(403, 'Only someone with the same reach as its author, or who sees all tasks, can lift it.');
      await access.client.lift(id, { by: access.by, reason });
      return null;
    },
  },
};
