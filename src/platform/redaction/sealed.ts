// Encrypts a text for one reader, so that it can cross Temporal, whose histories keep every payload.
import {
  createCipheriv,
  createDecipheriv,
  createPublicKey,
  diffieHellman,
  generateKeyPairSync,
  hkdfSync,
  type KeyObject,
} from 'node:crypto';
import type { Sealed } from '../../core/contracts/common.js';

const tagBytes = 16;

function keyPair(): { publicKey: string; privateKey: KeyObject } {
  const { publicKey, privateKey } = generateKeyPairSync('x25519');
  return { publicKey: publicKey.export({ type: 'spki', format: 'der' }).toString('base64'), privateKey };
}

/** Each text is sealed with a new key pair, so no key and nonce are used twice. */
function keyAndNonce(privateKey: KeyObject, other: string): [Buffer, Buffer] {
  const publicKey = createPublicKey({ key: Buffer.from(other, 'base64'), type: 'spki', format: 'der' });
  const bytes = Buffer.from(hkdfSync('sha256', diffieHellman({ privateKey, publicKey }), '', 'ynuo unmask', 44));
  return [bytes.subarray(0, 32), bytes.subarray(32)];
}

export function seal(text: string, readerKey: string): Sealed {
  const { publicKey, privateKey } = keyPair();
  const cipher = createCipheriv('aes-256-gcm', ...keyAndNonce(privateKey, readerKey));
  // UTF-16, because a piece of a text may end in half a surrogate pair.
  const data = Buffer.concat([cipher.update(text, 'utf16le'), cipher.final(), cipher.getAuthTag()]);
  return { senderKey: publicKey, data: data.toString('base64') };
}

/** The private key never leaves this process. */
export function createReader(): { readerKey: string; open(sealed: Sealed): string } {
  const { publicKey, privateKey } = keyPair();
  return {
    readerKey: publicKey,
    open({ senderKey, data }) {
      const bytes = Buffer.from(data, 'base64');
      const decipher = createDecipheriv('aes-256-gcm', ...keyAndNonce(privateKey, senderKey));
      decipher.setAuthTag(bytes.subarray(-tagBytes));
      return Buffer.concat([decipher.update(bytes.subarray(0, -tagBytes)), decipher.final()]).toString('utf16le');
    },
  };
}
