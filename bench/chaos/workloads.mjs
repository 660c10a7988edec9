// A workload is a database, and tasks `{ id, actions, expectedChanges }` that each start from a fresh copy of it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export function retailWorkload(folder) {
  const read = (file) => readFileSync(join(folder, file), 'utf8');
  const lines = read('tasks.jsonl').trim().split('\n');
  return { db: JSON.parse(read('db.json')), tasks: lines.map((line) => JSON.parse(line)) };
}

/** Needs no data set. As in the retail tasks, a repeated write is refused or changes nothing, so only a count shows it. */
export function generatedWorkload(size) {
  const db = { users: {}, orders: {}, products: {} };
  const tasks = Array.from({ length: size }, (_, index) => {
    const [user_id, order_id, amount] = [`user_${index}`, `#W${index}`, 10 + index];
    const card = (balance) => ({ card: { source: 'gift_card', balance } });
    const entry = (transaction_type) => ({ transaction_type, amount, payment_method_id: 'card' });
    db.users[user_id] = { user_id, address: { city: 'Austin' }, payment_methods: card(0) };
    db.orders[order_id] = { order_id, user_id, status: 'pending', payment_history: [entry('payment')] };
    const cancelled = {
      status: 'cancelled',
      cancel_reason: 'too late',
      payment_history: [entry('payment'), entry('refund')],
    };
    return {
      id: `generated-${index}`,
      actions: [
        { tool: 'get_order_details', args: { order_id: '#none' }, error: 'order not found' },
        { tool: 'cancel_pending_order', args: { order_id, reason: 'too late' }, write: true },
        { tool: 'get_user_details', args: { user_id } },
        { tool: 'modify_user_address', args: { user_id, city: 'Boston' }, write: true },
      ],
      expectedChanges: {
        users: { [user_id]: { user_id, address: { city: 'Boston' }, payment_methods: card(amount) } },
        orders: { [order_id]: { order_id, user_id, ...cancelled } },
      },
    };
  });
  return { db, tasks };
}

const note = (number) => ({ tool: 'add_note', args: { subject: `subject-${number}` } });

/**
 * Every third task needs approval for each write, and begins with one more that is rejected. A conversation is added
 * for every four tasks, and every second one needs approvals too.
 */
export function withPeople({ db, tasks }) {
  const withApprovals = (task) => ({
    ...task,
    needsApproval: true,
    actions: [{ ...note(0), error: 'rejected' }, ...task.actions],
  });
  const conversations = Array.from({ length: Math.ceil(tasks.length / 4) }, (_, index) => ({
    id: `conversation-${index}`,
    isConversation: true,
    needsApproval: index % 2 === 1,
    actions: [1, 2, 3].map((number) => ({ ...note(number), write: true })),
    expectedChanges: { users: {}, orders: {} },
  }));
  return { db, tasks: [...tasks.map((task, index) => (index % 3 ? task : withApprovals(task))), ...conversations] };
}
