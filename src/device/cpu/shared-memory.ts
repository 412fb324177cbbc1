// Memory that another process can map: a file without a name, which it opens through /proc.
import { fstatSync } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { DeviceError } from "../../base/errors.js";
import type { SharedMemory } from "../backend.js";
import { MAP_FAILED, mapPrivate, PAGE_BYTES, PROT_READ_WRITE } from "../host-memory.js";
import { koffi } from "../koffi.js";
import { libc } from "../libc.js";

const MFD_CLOEXEC = 1;
const MAP_SHARED_FIXED = 0x11;

/** Node's own calls would close the file when the thread that opened it ends. */
interface FileCalls {
  create(name: string, flags: number): number;
  resize(fd: number, size: number): number;
  close(fd: number): number;
}

let bound: FileCalls | undefined;

function fileCalls(): FileCalls {
  if (process.platform !== "linux") throw new DeviceError("memory is shared only on Linux");
  if (!bound) {
    const self = koffi.load(null);
    bound = {
      create: self.func("int memfd_create(const char *, uint32_t)"),
      resize: self.func("int ftruncate(int, int64_t)"),
      close: self.func("int close(int)"),
    };
  }
  return bound;
}

/** It is kept in a private page after the memory, so that any thread can free that. */
function descriptorAfter(address: number, byteLength: number): Int32Array {
  return new Int32Array(koffi.view(BigInt(address + byteLength), 4));
}

export const HOST_SHARED_MEMORY: SharedMemory = {
  granularity: PAGE_BYTES,

  allocate(byteLength) {
    const fd = fileCalls().create("colfeed", MFD_CLOEXEC);
    if (fd < 0) {
      throw new DeviceError(`cannot share memory: ${getSystemErrorMap().get(-koffi.errno())?.[1]}`);
    }
    const address = mapPrivate(byteLength + PAGE_BYTES);
    if (address === undefined) return void fileCalls().close(fd);
    descriptorAfter(address, byteLength)[0] = fd;
    const isMapped =
      fileCalls().resize(fd, byteLength) === 0 &&
      libc().mmap(address, byteLength, PROT_READ_WRITE, MAP_SHARED_FIXED, fd, 0) !== MAP_FAILED;
    return isMapped ? address : void this.free(address, byteLength);
  },

  free(address, byteLength) {
    fileCalls().close(descriptorAfter(address, byteLength)[0] as number);
    libc().munmap(address, byteLength + PAGE_BYTES);
  },

  describe(address, byteLength) {
    const fd = descriptorAfter(address, byteLength)[0] as number;
    const inode = String(fstatSync(fd, { bigint: true }).ino);
    return { kind: "cpu", path: `/proc/${process.pid}/fd/${fd}`, inode, byteLength };
  },
};
