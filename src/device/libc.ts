import { koffi } from "./koffi.js";

export interface Libc {
  alignedAlloc(alignment: number, size: number): number;
  free(address: number): void;
  memcpy(destination: number, source: number, size: number): void;
  /** These take the array itself, so its address cannot be stale. */
  copyFrom(destination: number, source: Uint8Array, size: number): void;
  copyInto(destination: Uint8Array, source: number, size: number): void;
  pread(fd: number, address: number, size: number, position: number): number;
  pwrite(fd: number, address: number, size: number, position: number): number;
  flock(fd: number, operation: number): number;
  mmap(at: number, size: number, access: number, flags: number, fd: number, from: number): number;
  munmap(address: number, size: number): number;
  madvise(address: number, size: number, advice: number): number;
}

let bound: Libc | undefined;

export function libc(): Libc {
  if (!bound) {
    const self = koffi.load(null);
    bound = {
      alignedAlloc: self.func("uintptr_t aligned_alloc(size_t, size_t)"),
      free: self.func("void free(uintptr_t)"),
      memcpy: self.func("void memcpy(uintptr_t, uintptr_t, size_t)"),
      copyFrom: self.func("void memcpy(uintptr_t, const void *, size_t)"),
      copyInto: self.func("void memcpy(_Out_ void *, uintptr_t, size_t)"),
      pread: self.func("intptr_t pread(int, uintptr_t, size_t, int64_t)"),
      pwrite: self.func("intptr_t pwrite(int, uintptr_t, size_t, int64_t)"),
      flock: self.func("int flock(int, int)"),
      mmap: self.func("intptr_t mmap(uintptr_t, size_t, int, int, int, int64_t)"),
      munmap: self.func("int munmap(uintptr_t, size_t)"),
      madvise: self.func("int madvise(uintptr_t, size_t, int)"),
    };
  }
  return bound;
}
