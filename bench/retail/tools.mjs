// tau-bench's retail tools: the shop's look-ups and writes, behind the checks that the original tools make.
import { Refusal, reads, writes } from '../chaos/shop.mjs';

function need(condition, problem) {
  if (!condition) throw new Refusal(problem);
}

const same = (a, b) => a.toLowerCase() === b.toLowerCase();
const count = (list, value) => list.filter((each) => each === value).length;
const addressOf = ({ address1, address2, city, state, country, zip }) => ({
  address1,
  address2,
  city,
  state,
  country,
  zip,
});

function userWhere(db, matches) {
  const user = Object.values(db.users).find(matches);
  need(user, 'user not found');
  return user.user_id;
}

function orderOf(db, { order_id }, status) {
  const order = reads.get_order_details(db, { order_id });
  need(order.status === status, `the order is ${order.status}, not ${status}`);
  return order;
}

function methodOf(db, order, { payment_method_id }) {
  const methods = db.users[order.user_id].payment_methods;
  need(Object.hasOwn(methods, payment_method_id), 'payment method not found');
  return methods[payment_method_id];
}

function checkItems(order, { item_ids }) {
  const held = order.items.map(({ item_id }) => item_id);
  for (const id of item_ids) need(count(item_ids, id) <= count(held, id), `${id} not found`);
}

function checkBalance({ source, balance }, amount) {
  need(source !== 'gift_card' || balance >= amount, 'insufficient gift card balance');
}

function checkSwap(db, args, status) {
  const order = orderOf(db, args, status);
  checkItems(order, args);
  need(args.item_ids.length === args.new_item_ids.length, 'the number of items to be exchanged should match');
  let difference = 0;
  for (const [index, id] of args.new_item_ids.entries()) {
    const item = order.items.find(({ item_id }) => item_id === args.item_ids[index]);
    const variant = db.products[item.product_id].variants[id];
    need(variant?.available, `new item ${id} not found or available`);
    difference += variant.price - item.price;
  }
  checkBalance(methodOf(db, order, args), difference);
}

const checks = {
  exchange_delivered_order_items: (db, args) => checkSwap(db, args, 'delivered'),
  modify_pending_order_items: (db, args) => checkSwap(db, args, 'pending'),
  cancel_pending_order: (_db, { reason }) =>
    need(['no longer needed', 'ordered by mistake'].includes(reason), 'invalid reason'),
  return_delivered_order_items(db, args) {
    const order = orderOf(db, args, 'delivered');
    const { id, source } = methodOf(db, order, args);
    const isAllowed = source === 'gift_card' || id === order.payment_history[0].payment_method_id;
    need(isAllowed, 'payment method should be either the original payment method or a gift card');
    checkItems(order, args);
  },
  modify_pending_order_payment(db, args) {
    const order = orderOf(db, args, 'pending');
    const method = methodOf(db, order, args);
    const [paid] = order.payment_history;
    need(paid.payment_method_id !== method.id, 'the new payment method should be different from the current one');
    checkBalance(method, paid.amount);
  },
};

const tools = {
  ...reads,
  ...writes,
  find_user_id_by_email: (db, { email }) => userWhere(db, (user) => same(user.email, email)),
  find_user_id_by_name_zip: (db, { first_name, last_name, zip }) =>
    userWhere(
      db,
      ({ name, address }) =>
        same(name.first_name, first_name) && same(name.last_name, last_name) && address.zip === zip,
    ),
  list_all_product_types: (db) =>
    Object.fromEntries(
      Object.values(db.products)
        .map(({ name, product_id }) => [name, product_id])
        .sort(),
    ),
  modify_pending_order_address: (db, args) =>
    writes.modify_pending_order_address(db, { order_id: args.order_id, ...addressOf(args) }),
  modify_user_address: (db, args) => writes.modify_user_address(db, { user_id: args.user_id, ...addressOf(args) }),
  think: () => '',
};

/** Makes one call on the database. It throws a `Refusal`, and changes nothing, where the original gives an error. */
export function callTool(db, name, args) {
  checks[name]?.(db, args);
  return structuredClone(tools[name](db, args));
}
