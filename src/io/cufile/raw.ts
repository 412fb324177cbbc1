// libcufile's functions and structs, as cufile.h declares them.

import { loadToolkitLibrary } from "../../device/cuda/toolkit.js";
import { koffi } from "../../device/koffi.js";

const STATUS_CALLS = {
  cuFileGetVersion: "_Out_ int *version",
  cuFileDriverOpen: "",
  cuFileDriverClose_v2: "",
  cuFileDriverGetProperties: "_Out_ void *properties",
  cuFileHandleRegister: "_Out_ uintptr_t *handle, const void *description",
  cuFileBufRegister: "uintptr_t base, size_t length, int flags",
  cuFileBufDeregister: "uintptr_t base",
  cuFileBatchIOSetUp: "_Out_ uintptr_t *batch, uint32_t capacity",
  cuFileBatchIOSubmit: "uintptr_t batch, uint32_t count, uintptr_t entries, uint32_t flags",
  cuFileBatchIOGetStatus: `uintptr_t batch, uint32_t least, _Inout_ uint32_t *count,
    uintptr_t events, uintptr_t timeout`,
  cuFileBatchIOCancel: "uintptr_t batch",
  cuFileReadAsync: `uintptr_t handle, uintptr_t base, uintptr_t length, uintptr_t offset,
    uintptr_t baseOffset, uintptr_t result, uintptr_t stream`,
  cuFileWriteAsync: `uintptr_t handle, uintptr_t base, uintptr_t length, uintptr_t offset,
    uintptr_t baseOffset, uintptr_t result, uintptr_t stream`,
  cuFileGetStatsLevel: "_Out_ int *level",
  cuFileSetStatsLevel: "int level",
  cuFileStatsStart: "",
  cuFileStatsStop: "",
  cuFileGetStatsL3: "_Out_ void *stats",
} as const;

/** These return a count, -1 with errno set, or a negated cuFile code. */
const TRANSFER = "uintptr_t handle, uintptr_t base, size_t length, int64_t offset, int64_t at";
const OTHER_CALLS = {
  cuFileRead: `intptr_t cuFileRead(${TRANSFER})`,
  cuFileWrite: `intptr_t cuFileWrite(${TRANSFER})`,
  cuFileHandleDeregister: "void cuFileHandleDeregister(uintptr_t handle)",
  cuFileBatchIODestroy: "void cuFileBatchIODestroy(uintptr_t batch)",
} as const;

export const DESCRIPTION = { bytes: 24, type: 0, fd: 8 };
export const PROPERTIES = { bytes: 56, storageFlags: 24, batchLimit: 48 };
export const BATCH_ENTRY = {
  ...{ bytes: 64, mode: 0, base: 8, offset: 16, baseOffset: 24 },
  ...{ length: 32, handle: 40, opcode: 48, cookie: 56 },
};
export const BATCH_EVENT = { bytes: 24, cookie: 0, status: 8, result: 16 };
export const STATS = { bytes: 5000, gpuCount: 1024, gpus: 1032 };
export const GPU_STATS = { bytes: 248, p2pReads: 56, nvfsReads: 64, posixReads: 72 };

export const CU_FILE_HANDLE_TYPE_OPAQUE_FD = 1;
export const CUFILE_BATCH = 1;
export const CUFILE_OPCODES = { read: 0, write: 1 };
export const CUFILE_COMPLETE = 0x10;
const CUFILEOP_BASE_ERR = 5000;

/** The library has no call for these, and they are the ones that a user can act on. */
const PROBLEMS: Record<number, string> = {
  5001: "the nvidia-fs module is not loaded, and cufile.json forbids compatibility mode",
  5004: "the nvidia-fs module has another version",
  5007: "this platform is not supported",
  5008: "this file system is not supported",
  5009: "this GPU is not supported",
  5018: "this kind of file is not supported",
  5025: "access was denied",
  5027: "the file could not be registered, as happens without /run/udev",
  5034: "cufile.json turns it off for this file",
  5036: "GPU memory could not be pinned",
};

export function isCuFileCode(code: number): boolean {
  return code > CUFILEOP_BASE_ERR;
}

export function cuFileProblem(code: number): string {
  return `cuFile error ${code}${code in PROBLEMS ? ` (${PROBLEMS[code]})` : ""}`;
}

export function loadCuFile(): ReturnType<typeof loadToolkitLibrary> {
  return loadToolkitLibrary("COLFEED_CUFILE", ["libcufile.so.0"]);
}

type Name = keyof typeof STATUS_CALLS | keyof typeof OTHER_CALLS;
type Bound = (...args: unknown[]) => number;

const bound = new Map<Name, Bound>();
const STATUS_TYPE = "colfeed_CUfileError_t";
let hasStatusType = false;

/** Binds each function at first use, since older versions lack some. Statuses come back as codes. */
export function cuFile(name: Name): Bound {
  let call = bound.get(name);
  if (call) return call;
  const { library } = loadCuFile();
  if (!library) throw new Error("libcufile did not load");
  if (name in OTHER_CALLS) {
    call = library.func(OTHER_CALLS[name as keyof typeof OTHER_CALLS]);
  } else {
    if (!hasStatusType) koffi.struct(STATUS_TYPE, { err: "int", cu_err: "int" });
    hasStatusType = true;
    const parameters = STATUS_CALLS[name as keyof typeof STATUS_CALLS];
    const returningStruct = library.func(`${STATUS_TYPE} ${name}(${parameters})`);
    call = (...args) => returningStruct(...args).err;
  }
  bound.set(name, call as Bound);
  return call as Bound;
}

export function checkCuFile(name: keyof typeof STATUS_CALLS, ...args: unknown[]): void {
  const code = cuFile(name)(...args);
  if (code !== 0) throw new Error(`${name} failed: ${cuFileProblem(code)}`);
}
