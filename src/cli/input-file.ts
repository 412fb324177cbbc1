// Looks at the start of a command's input, to tell its format.
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { KiB } from "../base/bytes.js";
import { ColfeedError, DeviceError, FileError } from "../base/errors.js";
import { fileError, onFile } from "../io/file-errors.js";
import { openPath } from "../io/file-source.js";
import type { Device } from "../memory/device.js";

export interface InputFile {
  readonly name: string;
  /** What to read. A stream still has its front. */
  readonly input: string | Uint8Array | Readable;
  readonly front: Uint8Array;
}

const LOOK_BYTES = KiB;

export function nameOf(path: string): string {
  return path === "-" ? "<stdin>" : path;
}

/** The path "-" is standard input. */
export async function lookAt({ runtime }: Device, path: string): Promise<InputFile> {
  const name = nameOf(path);
  const { signal } = new AbortController();
  const opened = path === "-" ? process.stdin : await openPath(runtime, path, signal);
  if (opened instanceof Readable) return await onFile(name, "read", lookAtStream(name, opened));
  await using source = opened;
  return { name, input: path, front: await source.peek(0, LOOK_BYTES, signal) };
}

async function lookAtStream(name: string, stream: Readable): Promise<InputFile> {
  let front = Buffer.alloc(0);
  for await (const piece of stream.iterator({ destroyOnReturn: false })) {
    front = Buffer.concat([front, piece]);
    if (front.length >= LOOK_BYTES) break;
  }
  if (stream.readableEnded) return { name, input: front, front };
  stream.unshift(front);
  return { name, input: stream, front };
}

/** For the formats that are not read in order: a stream is kept in host memory. */
export async function wholeOf({ name, input }: InputFile): Promise<string | Uint8Array> {
  return input instanceof Readable ? await onFile(name, "read", buffer(input)) : input;
}

/** For work whose arguments come from a file: what the library calls a wrong call is bad data. */
export async function blaming<T>(name: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const isExplained = error instanceof FileError || error instanceof DeviceError;
    throw error instanceof ColfeedError && !isExplained
      ? fileError(name, error.message, error)
      : error;
  }
}
