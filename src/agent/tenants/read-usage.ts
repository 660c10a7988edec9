import type { UsageFilter } from '../../core/contracts/tenants.js';
import { sumUsage, type UsageTotals } from '../../core/tenants.js';
import { usageByOwner } from '../../platform/store/usage.js';
import type { Runtime } from '../../runtime/task-context.js';

export async function readUsage({ store }: Runtime, filter: UsageFilter): Promise<UsageTotals> {
  return sumUsage(await usageByOwner(store.db, filter));
}
