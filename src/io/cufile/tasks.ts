// cuFile's calls can take long, so they all run on workers.

import { enter } from "../../device/cuda/checked.js";
import { koffi } from "../../device/koffi.js";
import type { Verb } from "../file/segments.js";
import {
  CU_FILE_HANDLE_TYPE_OPAQUE_FD,
  checkCuFile,
  cuFile,
  DESCRIPTION,
  GPU_STATS,
  loadCuFile,
  PROPERTIES,
  STATS,
} from "./raw.js";
import { driverTurn } from "./turns.js";

export interface CuFileLibrary {
  readonly path: string;
  readonly version: string;
}

export interface DriverFacts {
  /** It has no storage that it could reach directly, and copies through the host. */
  readonly isCompatibilityMode: boolean;
  readonly batchLimit: number;
}

const RTLD_NOW_NODELETE = 0x1002;

export function findLibrary(): CuFileLibrary | undefined {
  const self = koffi.load(null);
  // Else it leaves a cufile.log in the working directory. A worker's process.env is only a copy.
  self.func("int setenv(const char *, const char *, int)")("CUFILE_LOGFILE_PATH", "/dev/null", 0);
  const search = loadCuFile();
  if (!search.library) return undefined;
  // Its threads must not lose their code when this worker ends.
  self.func("uintptr_t dlopen(const char *, int)")(search.path, RTLD_NOW_NODELETE);
  const version: [number] = [0];
  checkCuFile("cuFileGetVersion", version);
  const [major, minor] = [Math.floor(version[0] / 1000), Math.floor((version[0] % 1000) / 10)];
  return { path: search.path, version: `${major}.${minor}` };
}

export interface Opening {
  readonly context: number;
  /** Shared words: whether the properties were read, the storage flags, and the batch limit. */
  readonly known: Int32Array;
}

/** It may hang without a working GPU, which the context proves. */
export function openDriver({ context, known }: Opening): DriverFacts {
  enter(context);
  using _turn = driverTurn();
  checkCuFile("cuFileDriverOpen");
  // Asking rewrites cuFile's configuration without a lock, so it is done before any use, and once.
  if (!known[0]) {
    const properties = structOf(PROPERTIES);
    checkCuFile("cuFileDriverGetProperties", properties);
    const fields = [PROPERTIES.storageFlags, PROPERTIES.batchLimit];
    known.set([1, ...fields.map((at) => properties.readInt32LE(at))]);
  }
  const [, storageFlags, batchLimit = 0] = known;
  const isForced = process.env.CUFILE_FORCE_COMPAT_MODE?.toLowerCase() === "true";
  return { isCompatibilityMode: isForced || storageFlags === 0, batchLimit };
}

/** With room for the fields that later versions add. */
function structOf({ bytes }: { bytes: number }): Buffer {
  return Buffer.alloc(8 * bytes);
}

export function closeDriver(context: number): void {
  enter(context);
  using _turn = driverTurn();
  cuFile("cuFileDriverClose_v2")();
}

export function registerFile({ context, fd }: { context: number; fd: number }): number {
  enter(context);
  const description = structOf(DESCRIPTION);
  description.writeInt32LE(CU_FILE_HANDLE_TYPE_OPAQUE_FD, DESCRIPTION.type);
  description.writeInt32LE(fd, DESCRIPTION.fd);
  const handle: [number] = [0];
  checkCuFile("cuFileHandleRegister", handle, description);
  return handle[0];
}

export function deregisterFile(handle: number): void {
  cuFile("cuFileHandleDeregister")(handle);
}

export interface DeviceRange {
  readonly context: number;
  readonly address: number;
  readonly byteLength: number;
}

export function registerMemory({ context, address, byteLength }: DeviceRange): void {
  enter(context);
  checkCuFile("cuFileBufRegister", address, byteLength, 0);
}

export function deregisterMemory({ context, address }: DeviceRange): void {
  enter(context);
  cuFile("cuFileBufDeregister")(address);
}

/** A read that succeeds may still have gone through the host. Only the statistics tell. */
export function readsDirectly(probe: DeviceRange & { readonly handle: number }): boolean {
  enter(probe.context);
  const level: [number] = [0];
  checkCuFile("cuFileGetStatsLevel", level);
  checkCuFile("cuFileSetStatsLevel", 3);
  try {
    checkCuFile("cuFileStatsStart"); // Without it, no GPU has counts.
    const before = countReads();
    const count = cuFile("cuFileRead")(probe.handle, probe.address, probe.byteLength, 0, 0);
    const after = countReads();
    return count > 0 && after.direct > before.direct && after.posix === before.posix;
  } finally {
    if (level[0] === 0) cuFile("cuFileStatsStop")();
    cuFile("cuFileSetStatsLevel")(level[0]);
  }
}

function countReads(): { direct: bigint; posix: bigint } {
  const stats = structOf(STATS);
  checkCuFile("cuFileGetStatsL3", stats);
  const sum = (field: number): bigint => {
    let total = 0n;
    for (let gpu = 0; gpu < stats.readUInt32LE(STATS.gpuCount); gpu++) {
      total += stats.readBigUInt64LE(STATS.gpus + gpu * GPU_STATS.bytes + field);
    }
    return total;
  };
  const direct = sum(GPU_STATS.p2pReads) + sum(GPU_STATS.nvfsReads);
  return { direct, posix: sum(GPU_STATS.posixReads) };
}

/** What cuFile's transfers start from. */
export interface CuFileTarget {
  readonly context: number;
  readonly handle: number;
  readonly batchLimit: number;
  /** A registered buffer must be named by its start. */
  readonly registeredBase: number | undefined;
}

export interface StreamCall {
  readonly verb: Verb;
  readonly target: CuFileTarget;
  readonly base: number;
  /** Four 64-bit words that the stream reads and writes: length, offset, offset from base, result. */
  readonly words: number;
  readonly stream: number;
}

/** If cuFile refuses the call, its result stays as it was. */
export function submitToStream({ verb, target, base, words, stream }: StreamCall): void {
  enter(target.context);
  const call = cuFile(verb === "read" ? "cuFileReadAsync" : "cuFileWriteAsync");
  call(target.handle, base, words, words + 8, words + 16, words + 24, stream);
}

const module = import.meta.url;
export const FIND_LIBRARY = { module, run: findLibrary };
export const OPEN_DRIVER = { module, run: openDriver };
export const CLOSE_DRIVER = { module, run: closeDriver };
export const REGISTER_FILE = { module, run: registerFile };
export const DEREGISTER_FILE = { module, run: deregisterFile };
export const REGISTER_MEMORY = { module, run: registerMemory };
export const DEREGISTER_MEMORY = { module, run: deregisterMemory };
export const READS_DIRECTLY = { module, run: readsDirectly };
export const SUBMIT_TO_STREAM = { module, run: submitToStream };
