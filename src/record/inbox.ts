// The console's inbox: a page of the open requests, and their counts.
import { type RawBuilder, sql } from 'kysely';
import type { InboxCounts, InboxPage, InboxQuery } from '../core/contracts/console.js';
import type { Wait } from '../core/task.js';
import { principalKey } from '../platform/store/owners.js';
import { hasWords, type Needs, personKey } from '../platform/store/requests.js';
import type { Store } from '../platform/store/store.js';
import { readRoots } from './task-search.js';

export async function readInbox({ db }: Store, query: InboxQuery, pageChars: number): Promise<InboxPage> {
  const { namespace, principal, agent, ofAgent, kind, tool, mine, newestFirst, after, limit } = query;
  const inScope = db
    .selectFrom('requests')
    .where(sql<boolean>`kind is not null`)
    .where('namespace', '=', namespace)
    .$if(principal !== undefined, (rows) => rows.where('principal', '=', principalKey(principal)))
    .$if(agent !== undefined, (rows) => rows.where('agent', '=', agent ?? ''));
  const isFound = sql<boolean>`(${sql.join(
    [
      hasWords(query.search),
      ...Object.entries({ kind, tool, agent: ofAgent }).flatMap(([name, value]) =>
        value === undefined ? [] : [sql`${sql.ref(name)} = ${value}`],
      ),
    ],
    sql` and `,
  )})`;
  const isFree = isNotExcluded(query);

  // One pass gives every count. Requests need few different sets of permissions, so those are judged here.
  const groups = await inScope
    .select(['kind', 'tool', 'agent', 'needs', countIf(sql`1 = 1`).as('all'), countIf(isFree).as('free')])
    .select(countIf(mine ? sql`${isFound} and ${isFree}` : isFound).as('found'))
    .groupBy(['kind', 'tool', 'agent', 'needs'])
    .execute();
  const held = groups.filter(({ needs }) => holds(query, JSON.parse(needs)));
  const counts: InboxCounts = {
    all: sum(groups, 'all'),
    mine: sum(held, 'free'),
    kinds: tally(groups, 'kind'),
    tools: tally(groups, 'tool'),
    agents: tally(groups, 'agent'),
  };
  const matching = sum(mine ? held : groups, 'found');
  if (matching === 0) return { requests: [], matching, counts };

  const [direction, follows] = newestFirst ? (['desc', sql`<`] as const) : (['asc', sql`>`] as const);
  const rows = await inScope
    .select(['key', 'root', 'asked_at', 'wait'])
    .where(isFound)
    .$if(mine === true, (some) => some.where(isFree).where('needs', 'in', [...new Set(held.map(({ needs }) => needs))]))
    .$if(after !== undefined, (some) =>
      some.where(sql<boolean>`(asked_at, key) ${follows} (${after?.at}, ${after?.key})`),
    )
    .orderBy('asked_at', direction)
    .orderBy('key', direction)
    .limit(limit + 1)
    .execute();
  let chars = 0;
  const page = rows.slice(0, limit).filter(({ wait }, index) => {
    chars += (wait?.length ?? 0) + 1_000;
    return index === 0 || chars <= pageChars;
  });
  const roots = await readRoots(
    db,
    page.map(({ root }) => root),
  );
  const requests = page.flatMap(({ root: key, asked_at: askedAt, wait }) => {
    const root = roots.get(key);
    return root ? [{ wait: JSON.parse(wait as string) as Wait, askedAt, root }] : [];
  });
  const last = page.length < rows.length ? page.at(-1) : undefined;
  return { requests, next: last && { at: last.asked_at, key: last.key }, matching, counts };
}

/** The user has neither asked for the call nor approved it yet. */
function isNotExcluded({ decider }: InboxQuery): RawBuilder<boolean> {
  const person = `%${personKey(decider?.id ?? '')}%`;
  if (decider?.mayApproveOwn) return sql`(agreed not like ${person})`;
  return sql`(agreed not like ${person} and requesters not like ${person})`;
}

function holds({ decider }: InboxQuery, { oneOf, allOf }: Needs): boolean {
  const has = (name: string): boolean => decider?.permissions?.includes(name) ?? false;
  return decider !== undefined && allOf.every(has) && (oneOf.length === 0 || oneOf.some(has));
}

function countIf(condition: RawBuilder<unknown>): RawBuilder<number> {
  return sql`count(*) filter (where ${condition})`;
}

function sum<Name extends string>(groups: Record<Name, number>[], name: Name): number {
  return groups.reduce((total, group) => total + Number(group[name]), 0);
}

function tally<Name extends string>(
  groups: (Record<Name, string | null> & { all: number })[],
  name: Name,
): Record<string, number> {
  const totals = new Map<string, number>();
  for (const group of groups) {
    const value: string | null = group[name];
    if (value !== null) totals.set(value, (totals.get(value) ?? 0) + Number(group.all));
  }
  return Object.fromEntries(totals);
}
