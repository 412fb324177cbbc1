import * as fs from "node:fs";
import { promisify } from "node:util";
import { fileError, onFile } from "./file-errors.js";

const open = promisify(fs.open);
const fstat = promisify(fs.fstat);
const fsync = promisify(fs.fsync);
const ftruncate = promisify(fs.ftruncate);
const close = promisify(fs.close);

/** A bare descriptor, which unlike a FileHandle can be handed to workers and to a socket. */
export class Descriptor implements AsyncDisposable {
  private constructor(
    readonly path: string,
    readonly fd: number,
    /** As it was opened. */
    readonly stats: fs.BigIntStats,
  ) {}

  /** Refuses a directory, and never waits for a pipe's other end, which could not be aborted. */
  static async open(path: string, flags: number): Promise<Descriptor> {
    const fd = await onFile(path, "open", open(path, flags | fs.constants.O_NONBLOCK, 0o666));
    try {
      const stats = await onFile(path, "read", fstat(fd, { bigint: true }));
      if (stats.isDirectory()) throw fileError(path, "cannot read: it is a directory");
      return new Descriptor(path, fd, stats);
    } catch (error) {
      await close(fd);
      throw error;
    }
  }

  /** The same file with other flags, whatever has become of its path. */
  async reopen(flags: number): Promise<Descriptor> {
    return new Descriptor(this.path, await open(pathOfDescriptor(this.fd), flags), this.stats);
  }

  stat(): Promise<fs.BigIntStats> {
    return onFile(this.path, "read", fstat(this.fd, { bigint: true }));
  }

  empty(): Promise<void> {
    return onFile(this.path, "write", ftruncate(this.fd, 0));
  }

  sync(): Promise<void> {
    return onFile(this.path, "sync", fsync(this.fd));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return onFile(this.path, "close", close(this.fd));
  }
}

export function pathOfDescriptor(fd: number): string {
  return `/proc/self/fd/${fd}`;
}
