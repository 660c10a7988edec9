// The look-ups and writes of tau-bench's retail domain, on a database of plain JSON.

/** The shop has turned the call down, and changed nothing. */
export class Refusal extends Error {}

function found(value, what) {
  if (!value) throw new Refusal(`${what} not found`);
  return value;
}

function orderIn(db, id, status) {
  const order = found(db.orders[id], 'order');
  if (order.status !== status) throw new Refusal(`the order is ${order.status}, not ${status}`);
  return order;
}

const cents = (amount) => Number(amount.toFixed(2));
const findUser = (db, matches) => found(Object.values(db.users).find(matches), 'user').user_id;

function book(db, order, type, amount, methodId) {
  order.payment_history.push({ transaction_type: type, amount, payment_method_id: methodId });
  const method = db.users[order.user_id].payment_methods[methodId];
  if (method.source === 'gift_card') method.balance = cents(method.balance + (type === 'refund' ? amount : -amount));
}

const itemOf = (order, id) => order.items.find((item) => item.item_id === id);
const variantOf = (db, item, id) => db.products[item.product_id].variants[id];

function priceDifference(db, order, { item_ids, new_item_ids }) {
  const items = item_ids.map((id) => itemOf(order, id));
  return items.reduce((sum, item, index) => sum + (variantOf(db, item, new_item_ids[index]).price - item.price), 0);
}

export const reads = {
  find_user_id_by_email: (db, { email }) => findUser(db, (user) => user.email === email),
  find_user_id_by_name_zip: (db, { first_name, last_name, zip }) =>
    findUser(
      db,
      ({ name, address }) => name.first_name === first_name && name.last_name === last_name && address.zip === zip,
    ),
  get_user_details: (db, { user_id }) => found(db.users[user_id], 'user'),
  get_order_details: (db, { order_id }) => found(db.orders[order_id], 'order'),
  get_product_details: (db, { product_id }) => found(db.products[product_id], 'product'),
  transfer_to_human_agents: () => 'Transfer successful',
  calculate(_db, { expression }) {
    if (!/^[\d+\-*/(). ]+$/.test(expression)) throw new Refusal('the expression is not arithmetic');
    return cents(new Function(`return ${expression}`)());
  },
};

export const writes = {
  // Not one of tau-bench's. Only the service's count shows it.
  add_note: (_db, { subject }) => `Noted ${subject}`,
  cancel_pending_order(db, { order_id, reason }) {
    const order = orderIn(db, order_id, 'pending');
    for (const paid of [...order.payment_history]) book(db, order, 'refund', paid.amount, paid.payment_method_id);
    return Object.assign(order, { status: 'cancelled', cancel_reason: reason });
  },
  return_delivered_order_items: (db, { order_id, item_ids, payment_method_id }) =>
    Object.assign(orderIn(db, order_id, 'delivered'), {
      status: 'return requested',
      return_items: item_ids.toSorted(),
      return_payment_method_id: payment_method_id,
    }),
  exchange_delivered_order_items(db, args) {
    const order = orderIn(db, args.order_id, 'delivered');
    return Object.assign(order, {
      status: 'exchange requested',
      exchange_items: args.item_ids.toSorted(),
      exchange_new_items: args.new_item_ids.toSorted(),
      exchange_payment_method_id: args.payment_method_id,
      exchange_price_difference: cents(priceDifference(db, order, args)),
    });
  },
  modify_pending_order_items(db, args) {
    const order = orderIn(db, args.order_id, 'pending');
    const difference = priceDifference(db, order, args);
    book(db, order, difference > 0 ? 'payment' : 'refund', Math.abs(difference), args.payment_method_id);
    for (const [index, id] of args.item_ids.entries()) {
      const item = itemOf(order, id);
      const { item_id, price, options } = variantOf(db, item, args.new_item_ids[index]);
      Object.assign(item, { item_id, price, options });
    }
    return Object.assign(order, { status: 'pending (item modified)' });
  },
  modify_pending_order_payment(db, { order_id, payment_method_id }) {
    const order = orderIn(db, order_id, 'pending');
    const [paid, ...later] = order.payment_history;
    if (later.length > 0) throw new Refusal('the order has more than one payment');
    book(db, order, 'payment', paid.amount, payment_method_id);
    book(db, order, 'refund', paid.amount, paid.payment_method_id);
    return order;
  },
  modify_pending_order_address: (db, { order_id, ...address }) =>
    Object.assign(orderIn(db, order_id, 'pending'), { address }),
  modify_user_address: (db, { user_id, ...address }) => Object.assign(found(db.users[user_id], 'user'), { address }),
};
