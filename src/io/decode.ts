// Stored bytes as UTF-8 text.
import { addAbortSignal, pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { KiB, MiB } from "../base/bytes.js";
import { ColfeedError, messageOf } from "../base/errors.js";
import { fileError } from "./file-errors.js";
import type { ByteSource } from "./source.js";

type Bytes = AsyncGenerator<Uint8Array, void>;

export const GZIP_MAGIC = Uint8Array.of(0x1f, 0x8b);
const PIECE_BYTES = 256 * KiB;

export async function* piecesOf(
  source: ByteSource,
  signal: AbortSignal,
  onPosition: (position: number) => void,
): Bytes {
  for (let position = 0; position < source.size;) {
    const piece = await source.peek(position, PIECE_BYTES, signal);
    position += piece.length;
    onPosition(position);
    yield piece;
  }
}

export async function* gunzipped(name: string, pieces: Bytes, signal: AbortSignal): Bytes {
  const gunzip = addAbortSignal(signal, createGunzip({ chunkSize: MiB }));
  try {
    yield* pipeline(pieces, gunzip, () => {});
  } catch (cause) {
    if (cause instanceof ColfeedError || signal.aborted) throw cause;
    throw fileError(name, `cannot read: the gzip data is damaged: ${messageOf(cause)}`, cause);
  }
}

export async function* decoded(name: string, pieces: Bytes, encoding: string): Bytes {
  const decoder = new TextDecoder(encoding, { fatal: true });
  const decode = (piece?: Uint8Array): Uint8Array => {
    try {
      return Buffer.from(decoder.decode(piece, { stream: piece !== undefined }));
    } catch (cause) {
      throw fileError(name, `cannot read: it is not valid ${encoding}`, cause);
    }
  };
  for await (const piece of pieces) yield decode(piece);
  yield decode();
}
