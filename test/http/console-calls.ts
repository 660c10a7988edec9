import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { createConsole } from 'ynuo/http';
import { chain, eventually } from '../support/harness.js';

export const address = 'https://shop.example/staff/console';

/** Calls the handler as its page does. */
export function pageOf(handler, sender = { 'x-ynuo-console': '1', 'sec-fetch-site': 'same-origin' }) {
  const call = async (query, init = {}) => {
    const headers = { 'content-type': 'application/json', ...sender };
    const response = await handler(new Request(`${address}?${new URLSearchParams(query)}`, { headers, ...init }));
    return { status: response.status, body: await (response.ok ? response.json() : response.text()) };
  };
  return {
    get: (ynuo, input) => call({ ynuo, input: JSON.stringify(input) }),
    post: (ynuo, input) => call({ ynuo }, { method: 'POST', body: JSON.stringify(input) }),
  };
}

/** By default a user who sees every task. */
export function staffOf(client, id, { permissions = undefined, ...rest } = {}) {
  const authorize = () => ({ principal: { id, permissions }, scope: 'all', ...rest });
  return pageOf(createConsole({ client, agents: ['a'], authorize }));
}

export const newNonce = () => randomUUID().replaceAll('-', '');
export const refusal = (status, words) => ({ status, body: expect.stringContaining(words) });
export const paying = (args) => chain({ id: 'pay', tool: 'pay', args });
export const inboxOf = async (page, filter = {}) => (await page.get('inbox', { count: 50, ...filter })).body;
export const untilInboxHas = (page, count) => eventually(async () => (await inboxOf(page)).counts.all === count);
