import { bookings } from './jobs/bookings.mjs';
import { crm } from './jobs/crm.mjs';
import { inventory } from './jobs/inventory.mjs';
import { library } from './jobs/library.mjs';
import { payables } from './jobs/payables.mjs';
import { payroll } from './jobs/payroll.mjs';
import { refunds } from './jobs/refunds.mjs';
import { shipping } from './jobs/shipping.mjs';
import { subscriptions } from './jobs/subscriptions.mjs';
import { support } from './jobs/support.mjs';

export const domains = [
  bookings,
  crm,
  inventory,
  library,
  payables,
  payroll,
  refunds,
  shipping,
  subscriptions,
  support,
];
