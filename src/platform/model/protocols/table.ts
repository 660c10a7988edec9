import { chat } from './chat.js';
import { responses } from './responses.js';

/** Every protocol, by the name that a model's `api` setting gives it. */
export const protocols = { chat, responses };

export type ProtocolName = keyof typeof protocols;
export const protocolNames = Object.keys(protocols) as ProtocolName[];
export const defaultProtocol: ProtocolName = 'chat';
