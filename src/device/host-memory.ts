import { totalmem } from "node:os";
import { KiB, MiB, roundUp } from "../base/bytes.js";
import { koffi } from "./koffi.js";
import { libc } from "./libc.js";

/** The largest that systems have. */
export const PAGE_BYTES = 64 * KiB;
export const HUGE_PAGE_BYTES = 2 * MiB;
export const PROT_READ_WRITE = 3;
const MAP_PRIVATE_ANONYMOUS = process.platform === "linux" ? 0x22 : 0x1002;
export const MAP_FAILED = -1;
const MADV_DONTNEED = 4;
const MADV_HUGEPAGE = 14;

/** What the machine has, or what its container allows. */
export function hostMemoryBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

export function addressOf(bytes: ArrayBufferView): number {
  return Number(koffi.address(bytes));
}

/** Filling fresh memory is bound by page faults, and huge pages have 512 times fewer. */
export function preferHugePages(address: number, byteLength: number): void {
  const start = roundUp(address, HUGE_PAGE_BYTES);
  const pages = Math.floor((address + byteLength - start) / HUGE_PAGE_BYTES);
  if (pages > 0) libc().madvise(start, pages * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

export function mapPrivate(byteLength: number): number | undefined {
  const address = libc().mmap(0, byteLength, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0);
  return address === MAP_FAILED ? undefined : address;
}

/**
 * Pages that any thread can view. Their addresses stay valid until they are released and every view
 * is collected, so a stale view is harmless. A word after them counts those users.
 */
export function mapPages(byteLength: number): number | undefined {
  const address = mapPrivate(mappedBytes(byteLength));
  if (address !== undefined) countUser(address, byteLength, 1);
  return address;
}

export function releasePages(address: number, byteLength: number): void {
  libc().madvise(address, roundUp(byteLength, PAGE_BYTES), MADV_DONTNEED);
  countUser(address, byteLength, -1);
}

const views = new FinalizationRegistry<[number, number]>((pages) => countUser(...pages, -1));

/** V8 counts a view as an allocation of its size, so one is worth keeping. */
export function viewPages(address: number, byteLength: number): ArrayBuffer {
  const view = koffi.view(BigInt(address), byteLength);
  keepMapped(address, byteLength);
  views.register(view, [address, byteLength]);
  return view;
}

export function keepMapped(address: number, byteLength: number): void {
  countUser(address, byteLength, 1);
}

function mappedBytes(byteLength: number): number {
  return roundUp(byteLength, PAGE_BYTES) + PAGE_BYTES;
}

function countUser(address: number, byteLength: number, change: number): void {
  const size = mappedBytes(byteLength);
  const users = new Int32Array(koffi.view(BigInt(address + size - 4), 4));
  if (Atomics.add(users, 0, change) + change === 0) libc().munmap(address, size);
}
