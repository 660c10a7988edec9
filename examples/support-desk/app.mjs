// The web server: the page, a guest's cookie, and the chat route.
import { createHash, randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Hono } from 'hono';
import { setCookie } from 'hono/cookie';
import { getMimeType } from 'hono/utils/mime';
import { build } from 'vite';
import { createHandler } from 'ynuo/http';

const guestOf = (request) => request.headers.get('cookie')?.match(/(?:^|; )guest=([\w-]{36})(?:;|$)/)?.[1];

export async function createApp(client) {
  const handler = createHandler({
    client,
    agent: 'support',
    mode: 'react',
    // In place of your own sign-in. The cookie is a secret and a principal's ID is logged, so the ID is its hash.
    authorize(request) {
      const guest = guestOf(request);
      return guest && { principal: { id: `guest-${createHash('sha256').update(guest).digest('hex').slice(0, 32)}` } };
    },
    showTools: { list_orders: { title: 'Looking up your orders' }, refund_order: { title: 'Refund' } },
    // A customer confirms a small refund. A larger one waits for `ynuo approve`.
    allowApproval: ({ tool, args }) => tool === 'refund_order' && args.amount <= 100,
  });

  const root = fileURLToPath(new URL('page', import.meta.url));
  const { output } = await build({ root, configFile: false, logLevel: 'error', build: { write: false } });
  const files = new Map(output.map(({ fileName, code, source }) => [`/${fileName}`, code ?? source]));

  return new Hono()
    .all('/api/chat/*', (c) => handler(c.req.raw))
    .get('/', (c) => {
      if (!guestOf(c.req.raw))
        setCookie(c, 'guest', randomUUID(), { httpOnly: true, sameSite: 'Lax', maxAge: 30 * 86_400 });
      return c.html(files.get('/index.html'));
    })
    .get('/assets/*', (c) => {
      const file = files.get(c.req.path);
      return file ? c.body(file, 200, { 'content-type': getMimeType(c.req.path) }) : c.notFound();
    });
}
