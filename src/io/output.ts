import { randomBytes } from "node:crypto";
import { addAbortListener } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { type FileHandle, open, readlink, realpath, rename, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Writable } from "node:stream";
import { promisify } from "node:util";
import { onFile } from "./file-errors.js";

/** Bytes to write, in groups that each take one system call if they can, and are then reused. */
export type Output = AsyncIterable<readonly Uint8Array[]>;

/**
 * Writes under a temporary name and then renames, so that a failure leaves no partial file and any
 * existing one as it was. An abort cleans up at once, so the process may end right after it.
 */
export async function writeWhole(path: string, output: Output, signal: AbortSignal): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  // A pipe or a device such as /dev/null must not be replaced.
  if (existing && !existing.isFile()) {
    const handle = await onFile(path, "write", open(path, "w"));
    return writeAll(path, handle, output, signal).finally(() => handle.close());
  }

  const target = await onFile(path, "write", followLinks(path));
  const temporary = temporaryIn(dirname(target));
  const remove = (): void => rmSync(temporary, { force: true });
  using _onAbort = addAbortListener(signal, remove);
  const handle = await onFile(path, "write", create(temporary));
  try {
    if (existing) await onFile(path, "write", handle.chmod(existing.mode));
    await writeAll(path, handle, output, signal);
    // The old contents go only once the new ones would survive a power cut.
    if (existing) await onFile(path, "write", handle.sync());
    await onFile(path, "write", handle.close());
    await onFile(path, "write", rename(temporary, target));
  } catch (error) {
    remove();
    await Promise.allSettled([handle.close()]);
    throw error;
  }
}

/** A failure is the stream's own "error" event too. */
export async function writeToStream(stream: Writable, output: Output): Promise<void> {
  const write = promisify<Uint8Array, void>(stream.write).bind(stream);
  for await (const group of output) {
    stream.cork();
    const written = Promise.all(group.map((bytes) => write(bytes)));
    stream.uncork();
    await written;
  }
}

export function temporaryIn(folder: string): string {
  return join(folder, `.colfeed-${randomBytes(6).toString("hex")}.tmp`);
}

/** Creates the file synchronously, so that an abort cannot come between the call and the file. */
async function create(path: string): Promise<FileHandle> {
  writeFileSync(path, "", { flag: "wx" });
  return open(path, "r+");
}

/** Like realpath, but the last link's target need not exist yet. */
async function followLinks(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    const link = await readlink(path).catch(() => undefined);
    return link ? followLinks(resolve(await realpath(dirname(path)), link)) : path;
  }
}

async function writeAll(
  path: string,
  handle: FileHandle,
  output: Output,
  signal: AbortSignal,
): Promise<void> {
  for await (const group of output) {
    signal.throwIfAborted();
    let { bytesWritten } = await onFile(path, "write", handle.writev(group));
    // After a short write, writing the rest either works or tells what is wrong.
    for (const bytes of group) {
      if (bytesWritten < bytes.length) {
        await onFile(path, "write", handle.writeFile(bytes.subarray(bytesWritten)));
      }
      bytesWritten = Math.max(0, bytesWritten - bytes.length);
    }
  }
}
