import { createHash } from 'node:crypto';
import { uploadPieceBytes } from '../../core/attachments.js';
import type { ConversationActivities } from '../../core/contracts/conversation.js';
import { digest } from '../../platform/digest.js';
import type { Store } from '../../platform/store/store.js';
import type { Runtime } from '../../runtime/task-context.js';

type Piece = Parameters<ConversationActivities['uploadPiece']>[0];
type Upload = { sha256: string; size: number };

function pieceRef({ address, sha256, offset }: Omit<Piece, 'data'>): string {
  return digest('piece', address, sha256, offset);
}

function pieceRefs(address: string, { sha256, size }: Upload): string[] {
  const length = Math.ceil(size / uploadPieceBytes);
  return Array.from({ length }, (_, index) => pieceRef({ address, sha256, offset: index * uploadPieceBytes }));
}

export async function uploadPiece({ store }: Runtime, piece: Piece): Promise<void> {
  // So that abandoned uploads don't pile up where nobody prunes.
  if (piece.offset === 0) await store.files.removeAbandoned();
  await store.files.put(
    pieceRef(piece),
    { mediaType: '', bytes: Buffer.from(piece.data, 'base64') },
    { principal: piece.principal },
  );
}

/** The whole file, if all of it was uploaded to one of these addresses. */
export async function joinUpload(store: Store, addresses: string[], upload: Upload): Promise<Buffer | undefined> {
  for (const address of addresses) {
    const pieces: Buffer[] = [];
    for (const ref of pieceRefs(address, upload)) {
      const piece = await store.files.get(ref);
      if (!piece) break;
      pieces.push(piece.bytes);
    }
    const bytes = Buffer.concat(pieces);
    if (bytes.length === upload.size && createHash('sha256').update(bytes).digest('hex') === upload.sha256)
      return bytes;
  }
  return undefined;
}

export function removeUpload(store: Store, addresses: string[], upload: Upload): Promise<void> {
  return store.files.remove(addresses.flatMap((address) => pieceRefs(address, upload)));
}
