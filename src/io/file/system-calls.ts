// A descriptor's reads and writes, on bare addresses.
import { constants } from "node:os";
import { addressOf } from "../../device/host-memory.js";
import { setWide } from "../../device/kernels/slots.js";
import { koffi } from "../../device/koffi.js";
import { libc } from "../../device/libc.js";
import type { FileCall } from "./segments.js";

const RWF_NOWAIT = 8;
const POSIX_FADV_WILLNEED = 3;

/** Turns C's -1 into the negated errno. */
export function resultOf(returned: number): number {
  return returned === -1 ? -koffi.errno() : returned;
}

export function reading(fd: number): FileCall {
  const { pread } = libc();
  return (address, byteLength, offset) => resultOf(pread(fd, address, byteLength, offset));
}

/** On a descriptor that was opened to append, Linux ignores the offset. */
export function writing(fd: number): FileCall {
  const { pwrite } = libc();
  return (address, byteLength, offset) => resultOf(pwrite(fd, address, byteLength, offset));
}

interface CacheCalls {
  preadv2(fd: number, vectors: number, count: number, offset: number, flags: number): number;
  fadvise(fd: number, offset: number, byteLength: number, advice: number): number;
  readonly vector: Uint32Array;
  readonly vectorAddress: number;
}

/** Null where the C library lacks them. */
let cacheCalls: CacheCalls | null | undefined;

function bindCacheCalls(): CacheCalls | null {
  const self = koffi.load(null);
  const vector = new Uint32Array(new SharedArrayBuffer(16));
  try {
    return {
      preadv2: self.func("intptr_t preadv2(int, uintptr_t, int, int64_t, int)"),
      fadvise: self.func("int posix_fadvise(int, int64_t, int64_t, int)"),
      vector,
      vectorAddress: addressOf(vector),
    };
  } catch {
    return null;
  }
}

/** Fails with EAGAIN instead of waiting for the disk. Some file systems cannot, and always fail. */
export function readingCached(fd: number): FileCall {
  if (cacheCalls === undefined) cacheCalls = bindCacheCalls();
  if (!cacheCalls) return () => -constants.errno.ENOSYS;
  const { preadv2, vector, vectorAddress } = cacheCalls;
  return (address, byteLength, offset) => {
    setWide(vector, 0, address);
    setWide(vector, 2, byteLength);
    return resultOf(preadv2(fd, vectorAddress, 1, offset, RWF_NOWAIT));
  };
}

/** Starts reading into the page cache. It follows a read that failed with EAGAIN. */
export function prefetch(fd: number, offset: number, byteLength: number): void {
  cacheCalls?.fadvise(fd, offset, byteLength, POSIX_FADV_WILLNEED);
}
