import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { listenOnLoopback } from '../../support/loopback.js';

/** A proxy that takes every request to one loopback port, or refuses it with `status`. */
export async function proxyTo(port, status = 200) {
  const seen = [];
  const note = ({ method, url, headers }) => seen.push({ method, url, credentials: headers['proxy-authorization'] });
  const server = createServer((incoming, response) => {
    note(incoming);
    const { method, headers } = incoming;
    const path = new URL(incoming.url).pathname;
    incoming.pipe(
      request({ host: '127.0.0.1', port, method, path, headers, agent: false }, (reply) =>
        reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
      ),
    );
  });
  server.on('connect', (incoming, socket) => {
    note(incoming);
    socket.on('error', () => {}).write(`HTTP/1.1 ${status} Answer\r\n\r\n`);
    if (status !== 200) socket.end();
    else socket.pipe(connect(port, '127.0.0.1').on('error', () => socket.destroy())).pipe(socket);
  });
  const proxy = await listenOnLoopback(server);
  return { seen, url: `http://ann:p%40ss@127.0.0.1:${proxy.port}` };
}
