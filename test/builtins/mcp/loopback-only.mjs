// Preloaded into the everything server, which would otherwise listen on every interface.
import { Server } from 'node:net';

const { listen } = Server.prototype;
Server.prototype.listen = function (port, onListening) {
  return listen.call(this, Number(port), '127.0.0.1', onListening);
};
