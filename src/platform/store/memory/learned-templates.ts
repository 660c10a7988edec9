import type { Kysely, Selectable } from 'kysely';
import type { JsonObject } from '../../../core/json.js';
import type { Mode, Plan } from '../../../core/plans/plan.js';
import { digest } from '../../digest.js';
import { isReadableBy, type Owner, ownerFrom, ownerKey } from '../owners.js';
import type { Database } from '../schema.js';
import type { Store } from '../store.js';

/** `active` needs no acceptance. `pending` could write, and waits for a person to make it `accepted`. */
export type TemplateStatus = 'active' | 'pending' | 'accepted' | 'demoted' | 'lapsed';

export type SlotShape =
  'digits' | 'decimal' | 'date' | 'code' | 'url' | 'email' | 'masked' | 'quoted' | 'calendar' | 'name' | 'text';

/** A place in a goal that fills the input `name`. */
export interface Slot {
  name: string;
  shape: SlotShape;
  /** The plan takes the value as a number. */
  numeric?: boolean;
}

export interface TemplateDraft {
  /** The goal: its fixed words, and slots. */
  pattern: (string | Slot)[];
  /** A JSON Schema for each of the task's own inputs. */
  inputs: Record<string, JsonObject>;
  mode?: Mode;
  plan: Plan;
  needsAnswer: boolean;
  /** An observer checked the result. */
  observed: boolean;
  writes: boolean;
  /** The digest of the schemas of the tools that the plan names. */
  tools: string;
  /** The digest of the notes that the planner was shown, and of instructions that were made from the context. */
  notes: string;
}

export interface LearnedTemplate extends TemplateDraft, Owner {
  id: string;
  status: TemplateStatus;
  at: number;
}

const maxUnacceptedPerOwner = 500;

function templateOf({ id, owner, status, at, template }: Selectable<Database['templates']>): LearnedTemplate {
  return { id, ...ownerFrom(owner), status, at, ...JSON.parse(template) };
}

export class LearnedTemplates {
  private readonly db: Kysely<Database>;

  constructor(store: Store) {
    this.db = store.db;
  }

  /** The ID covers the exact plan, so an acceptance or a demotion holds for that plan and no other. */
  async put(templateOwner: Owner, at: number, draft: TemplateDraft): Promise<string> {
    const owner = ownerKey(templateOwner);
    const id = digest(owner, { ...draft, notes: null }).slice(0, 16);
    const template = JSON.stringify(draft);
    const status = draft.writes ? 'pending' : 'active';
    await this.db
      .insertInto('templates')
      .values({ id, owner, status, at, template })
      .onConflict((conflict) =>
        conflict.column('id').doUpdateSet((row) => ({
          at,
          template,
          status: row
            .case()
            .when('templates.status', '=', 'lapsed')
            .then(status)
            .else(row.ref('templates.status'))
            .end(),
        })),
      )
      .execute();
    const latest = this.db.selectFrom('templates').select('id').where('owner', '=', owner).orderBy('at', 'desc');
    await this.db
      .deleteFrom('templates')
      .where('owner', '=', owner)
      .where('status', '!=', 'accepted')
      .where('id', 'not in', latest.limit(maxUnacceptedPerOwner))
      .execute();
    return id;
  }

  async get(id: string): Promise<LearnedTemplate | undefined> {
    const row = await this.db.selectFrom('templates').selectAll().where('id', '=', id).executeTakeFirst();
    return row && templateOf(row);
  }

  /** Latest first. Without an owner, everyone's. */
  async list(owner?: Owner): Promise<LearnedTemplate[]> {
    const all = this.db.selectFrom('templates').selectAll().orderBy('at', 'desc').orderBy('id');
    return (await (owner ? all.where(isReadableBy(owner)) : all).execute()).map(templateOf);
  }

  async setStatus(id: string, status: TemplateStatus): Promise<void> {
    await this.db.updateTable('templates').set({ status }).where('id', '=', id).execute();
  }

  async remove(id: string): Promise<void> {
    await this.db.deleteFrom('templates').where('id', '=', id).execute();
  }
}
