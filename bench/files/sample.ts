// The benchmark's file, and ranges in it.
import { ok } from "node:assert";
import { randomFillSync } from "node:crypto";
import { closeSync, fsyncSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import koffi from "koffi";
import { type ByteRange, MiB, rangesOf } from "#colfeed/base/bytes.js";
import type { Device, DeviceBuffer } from "#colfeed/index.js";

export interface Context {
  readonly device: Device;
  readonly sample: Sample;
  readonly runs: number;
  /** 1 for the documented sizes, and less for a quick look. */
  readonly scale: number;
  /** In GB/s. */
  readonly link: number;
}

const POSIX_FADV_DONTNEED = 4;
const fadvise = koffi.load(null).func("int posix_fadvise(int, int64_t, int64_t, int)");

/** A file of random bytes, which starts in the page cache. */
export class Sample implements Disposable {
  readonly fd: number;

  constructor(
    readonly path: string,
    readonly size: number,
  ) {
    this.fd = openSync(path, "wx+");
    // Its length is odd, so that no power of two is a period of the file.
    const block = randomFillSync(Buffer.alloc(32 * MiB + 1));
    for (const { length } of rangesOf(size, block.length)) {
      writeFileSync(this.fd, block.subarray(0, length));
    }
    fsyncSync(this.fd);
  }

  /** Anywhere in the first `within` bytes, unaligned and in no order. */
  scattered(count: number, length: number, within = this.size): ByteRange[] {
    const offset = (): number => Math.floor(Math.random() * (within - length));
    return Array.from({ length: count }, () => ({ offset: offset(), length }));
  }

  evict(): void {
    fadvise(this.fd, 0, 0, POSIX_FADV_DONTNEED);
  }

  /** The ranges, one after another, with plain reads. */
  readPlainly(ranges: readonly ByteRange[], into: Uint8Array): void {
    let at = 0;
    for (const { offset, length } of ranges) at += readSync(this.fd, into, at, length, offset);
  }

  async check(buffer: DeviceBuffer, ranges: readonly ByteRange[]): Promise<void> {
    const expected = Buffer.alloc(buffer.byteLength);
    this.readPlainly(ranges, expected);
    ok(expected.equals(await buffer.download()), "a read went wrong");
  }

  async checkWhole(buffer: DeviceBuffer): Promise<void> {
    for (const range of rangesOf(buffer.byteLength, 256 * MiB)) {
      using part = buffer.slice(range.offset, range.offset + range.length);
      await this.check(part, [range]);
    }
  }

  [Symbol.dispose](): void {
    closeSync(this.fd);
    rmSync(this.path);
  }
}
