// A payment service on loopback, and its client. It knows none of the company's rules, and pays whatever it is sent.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export interface Transfer {
  iban: string;
  cents: number;
  reference: string;
}

export interface Bank {
  url: string;
  /** By idempotency key. */
  payments: Map<string, Transfer & { paymentId: string }>;
  close(): void;
}

export async function serveBank(): Promise<Bank> {
  const payments: Bank['payments'] = new Map();
  const server = createServer(async (request, response) => {
    response.setHeader('content-type', 'application/json');
    if (request.method === 'GET') return response.end(JSON.stringify([...payments.values()], null, 2));
    const key = request.headers['idempotency-key'];
    const body = (await json(request).catch(() => undefined)) as Transfer | undefined;
    if (typeof key !== 'string' || !body) return response.writeHead(400).end();
    if (!payments.has(key)) payments.set(key, { ...body, paymentId: `payment-${payments.size + 1}` });
    return response.end(JSON.stringify({ paymentId: payments.get(key)?.paymentId }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return { url: `http://127.0.0.1:${port}/payments`, payments, close: () => server.close().closeAllConnections() };
}

export async function transfer(body: Transfer, key: string, signal: AbortSignal): Promise<{ paymentId: string }> {
  const headers = { 'content-type': 'application/json', 'idempotency-key': key };
  const request = { method: 'POST', headers, body: JSON.stringify(body), signal };
  const response = await fetch(process.env.BANK_URL ?? '', request);
  if (!response.ok) throw new Error(`The bank answered ${response.status}.`);
  return (await response.json()) as { paymentId: string };
}
