// Reads this process's memory through the kernel. Unlike memcpy, that fails cleanly if the memory is
// gone, which JavaScript can bring about at any time by transferring or shrinking a buffer.

import { addressOf } from "./host-memory.js";
import { koffi } from "./koffi.js";

type ReadVectors = (
  pid: number,
  local: BigUint64Array,
  localCount: number,
  remote: BigUint64Array,
  remoteCount: number,
  flags: number,
) => number;

let readVectors: ReadVectors | undefined;

/** Returns the count of bytes, or -1 with errno set, as pread does. */
export function readOwnMemory(to: number, byteLength: number, from: number): number {
  readVectors ??= koffi
    .load(null)
    .func("intptr_t process_vm_readv(int, const void *, size_t, const void *, size_t, size_t)");
  const vector = (address: number): BigUint64Array =>
    BigUint64Array.of(BigInt(address), BigInt(byteLength));
  return readVectors(process.pid, vector(to), 1, vector(from), 1, 0);
}

let isAllowed: boolean | undefined;

/** The call is Linux's, and some sandboxes refuse it. */
export function canReadOwnMemory(): boolean {
  if (isAllowed === undefined) {
    const probe = new Uint8Array(new SharedArrayBuffer(2));
    const at = addressOf(probe);
    isAllowed = process.platform === "linux" && readOwnMemory(at, 1, at + 1) === 1;
  }
  return isAllowed;
}
