import { randomBytes } from "node:crypto";
import { type FileHandle, open, realpath, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { onFile } from "./file-errors.js";

/** Bytes to write, in groups that each take one system call if they can. */
export type Output = AsyncIterable<readonly Uint8Array[]>;

/**
 * Writes under a temporary name and then renames, so that a failure or an abort leaves no partial
 * file and any existing one as it was.
 */
export async function writeWhole(path: string, output: Output, signal: AbortSignal): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  // A pipe or a device such as /dev/null must not be replaced.
  if (existing && !existing.isFile()) {
    const handle = await onFile(path, "write", open(path, "w"));
    return writeAll(path, handle, output, signal).finally(() => handle.close());
  }

  const target = existing ? await onFile(path, "write", realpath(path)) : path;
  const temporary = join(dirname(target), `.colfeed-${randomBytes(6).toString("hex")}.tmp`);
  const handle = await onFile(path, "write", open(temporary, "wx"));
  try {
    if (existing) await onFile(path, "write", handle.chmod(existing.mode));
    await writeAll(path, handle, output, signal);
    // The old contents go only once the new ones would survive a power cut.
    if (existing) await onFile(path, "write", handle.sync());
    await onFile(path, "write", handle.close());
    signal.throwIfAborted();
    await onFile(path, "write", rename(temporary, target));
  } catch (error) {
    await Promise.allSettled([handle.close(), rm(temporary, { force: true })]);
    throw error;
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
