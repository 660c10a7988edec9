import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';

/** Makes an authority in the folder, and certificates of it for a server named `temporal.test` and for a client. */
export function makeCertificates(folder) {
  const make = (name, ...options) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    const args = ['req', '-x509', '-days', '2', '-subj', `/CN=${name}`, '-out', `${name}.pem`, ...key, ...options];
    execFileSync('openssl', args, { cwd: folder, stdio: 'pipe' });
    return { cert: join(folder, `${name}.pem`), key: join(folder, `${name}.key`) };
  };
  const signed = ['-CA', 'ca.pem', '-CAkey', 'ca.key', '-addext', 'basicConstraints=critical,CA:FALSE'];
  return {
    ca: make('ca'),
    server: make('server', ...signed, '-addext', 'subjectAltName=DNS:temporal.test'),
    client: make('client', ...signed, '-addext', 'extendedKeyUsage=clientAuth'),
    stranger: make('stranger'),
  };
}

/** Guards a Temporal server as Temporal Cloud does: by the API key if one is given, and otherwise by mutual TLS. */
export async function startProxy(upstreamAddress, { ca, server: own }, { apiKey = undefined } = {}) {
  const upstream = connect(`http://${upstreamAddress}`).on('error', () => {});
  const server = createSecureServer({
    key: readFileSync(own.key),
    cert: readFileSync(own.cert),
    ca: readFileSync(ca.cert),
    requestCert: !apiKey,
    rejectUnauthorized: !apiKey,
  });
  const sockets = new Set();
  const requests = [];
  server.on('connection', (socket) => sockets.add(socket));
  server.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    if (apiKey && headers.authorization !== `Bearer ${apiKey}`) {
      const refusal = { 'content-type': 'application/grpc', 'grpc-status': '16', 'grpc-message': 'Unknown key' };
      return stream.respond(refusal, { endStream: true });
    }
    requests.push({ ...headers, client: stream.session.socket.getPeerCertificate().subject?.CN });
    forward(stream, upstream.request({ ...headers, ':scheme': 'http' }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const goDown = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return {
    address: `127.0.0.1:${port}`,
    requests,
    goDown,
    comeBack: () => server.listen(port, '127.0.0.1'),
    close() {
      goDown();
      upstream.destroy();
    },
  };
}

function forward(stream, request) {
  let trailers = {};
  request.on('error', () => stream.destroy());
  request.on('trailers', (received) => {
    trailers = received;
  });
  request.on('response', (headers) => {
    if (stream.closed || stream.destroyed) return;
    // gRPC sends an error as headers alone.
    if ('grpc-status' in headers) return stream.respond(headers, { endStream: true });
    stream.respond(headers, { waitForTrailers: true });
    request.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
  });
  stream.on('close', () => request.destroy()).pipe(request);
}
