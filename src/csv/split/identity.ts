import { createHash } from "node:crypto";
import { KiB } from "../../base/bytes.js";
import { fileError } from "../../io/file-errors.js";
import type { ByteSource } from "../../io/source.js";
import type { FileIdentity } from "./format.js";

/** A clock's tick can hide a change from the modification time, and some tools set that back. */
const DIGESTED_BYTES = 64 * KiB;

export async function identify(stored: ByteSource, signal: AbortSignal): Promise<FileIdentity> {
  const { size, modified } = stored;
  const hash = createHash("sha256");
  for (const position of [0, Math.max(0, size - DIGESTED_BYTES)]) {
    hash.update(await stored.peek(position, DIGESTED_BYTES, signal));
  }
  return { size, ...(modified !== undefined && { modified }), digest: hash.digest("hex") };
}

export async function requireUnchanged(
  stored: ByteSource,
  planned: FileIdentity,
  signal: AbortSignal,
): Promise<void> {
  if (stored.size !== planned.size) throw staleError(stored.name, "its size differs");
  const { modified, digest } = await identify(stored, signal);
  if (digest !== planned.digest) throw staleError(stored.name, "its contents differ");
  if (modified !== planned.modified) throw staleError(stored.name, "its modification time differs");
}

export function staleError(file: string, sign: string): Error {
  return fileError(file, `it has changed since the plan was made (${sign}); make a new plan`);
}
