// Decompression, which runs on the workers unless there is little of it.
import { GiB } from "../base/bytes.js";
import type { Workers } from "../device/workers.js";
import { startsOf } from "./loading.js";

/** By their number in the format. */
export const CODECS = ["LZ4", "zstd"] as const;
export type Codec = (typeof CODECS)[number];

/**
 * How many times larger each codec can make its input, and the room for input and output together.
 * The zstd decoder's memory ends at 2 GiB.
 */
export const LIMITS = {
  LZ4: { ratio: 255, bytes: 4 * GiB - 64 },
  zstd: { ratio: 2 ** 15, bytes: 1.99 * GiB },
};

export interface Frame {
  /** In the input, and in the output. */
  readonly length: number;
  readonly size: number;
  readonly isStored: boolean;
}

interface Task {
  readonly codec: Codec;
  /** The frames, one after another. */
  readonly input: Uint8Array;
  readonly frames: readonly Frame[];
}

async function decoderOf(codec: Codec): Promise<(frame: Buffer, size: number) => Uint8Array> {
  if (codec === "LZ4") {
    const { decompressFrameSync } = await import("lz4-napi");
    return (frame) => decompressFrameSync(frame);
  }
  const decoder = new (await import("zstddec")).ZSTDDecoder();
  await decoder.init();
  return (frame, size) => decoder.decode(frame, size);
}

/** The buffers as `startsOf` places them, or else the index of the first frame that is damaged. */
export async function decompress({ codec, input, frames }: Task): Promise<Uint8Array | number> {
  const decode = await decoderOf(codec);
  const starts = startsOf(frames.map(({ size }) => size));
  const buffers: Uint8Array[] = [];
  let at = input.byteOffset;
  for (const { length, size, isStored } of frames) {
    const frame = Buffer.from(input.buffer, at, length);
    at += length;
    try {
      const buffer = isStored ? frame : size > 0 ? decode(frame, size) : new Uint8Array();
      if (buffer.length !== size) return buffers.length;
      buffers.push(buffer);
    } catch {
      return buffers.length;
    }
  }
  // Only now are the sizes known to be true.
  const output = new Uint8Array(starts.at(-1) as number);
  for (const [index, buffer] of buffers.entries()) output.set(buffer, starts[index]);
  return output;
}

export async function decompressAndMove(task: Task): Promise<Uint8Array | number> {
  const [output, { move }] = await Promise.all([decompress(task), import("piscina")]);
  return typeof output === "number" ? output : (move(output) as Uint8Array);
}

/** The input is moved to the worker, unless it lies in Node's pool of small buffers. */
export async function decompressOn(workers: Workers, task: Task): Promise<Uint8Array | number> {
  const { move, transferableSymbol, valueSymbol } = await import("piscina");
  const { buffer, length } = task.input;
  const moved = {
    [transferableSymbol]: buffer.byteLength === length ? [buffer] : [],
    [valueSymbol]: task,
  };
  return workers.run(
    { module: import.meta.url, run: decompressAndMove },
    move(moved as never) as unknown as Task,
  );
}
