// The CUDA driver's functions, as cuda.h declares them. Handles and addresses pass as numbers.
import { koffi } from "../koffi.js";

export const DRIVER_LIBRARY = "libcuda.so.1";

export const CUDA_SUCCESS = 0;
export const CUDA_ERROR_OUT_OF_MEMORY = 2;
export const CUDA_ERROR_STUB_LIBRARY = 34;
export const CUDA_ERROR_NO_DEVICE = 100;
export const CUDA_ERROR_NOT_FOUND = 500;
export const CUDA_ERROR_NOT_READY = 600;
/** After these, cuda.h says, every call fails until the process ends. */
export const FATAL_ERRORS = [226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911];
export const CU_IPC_HANDLE_SIZE = 64;
export const CU_UUID_SIZE = 16;
export const CU_MEMHOSTREGISTER_DEVICEMAP = 2;
export const CU_STREAM_NON_BLOCKING = 1;
export const CU_EVENT_DISABLE_TIMING = 2;
export const CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16;
export const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75;
export const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76;
export const CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM = 91;

// The header renames some calls by macro; without "_v2" the symbol is an older ABI.
const PARAMETERS = {
  cuInit: "uint32_t flags",
  cuDriverGetVersion: "_Out_ int *version",
  cuGetErrorString: "int error, _Out_ const char **text",
  cuDeviceGetCount: "_Out_ int *count",
  cuDeviceGet: "_Out_ int *device, int ordinal",
  cuDeviceGetName: "_Out_ uint8_t *name, int length, int device",
  cuDeviceGetAttribute: "_Out_ int *value, int attribute, int device",
  cuDeviceGetUuid_v2: "_Out_ uint8_t *uuid, int device",
  cuDeviceTotalMem_v2: "_Out_ size_t *bytes, int device",
  cuDevicePrimaryCtxRetain: "_Out_ uintptr_t *context, int device",
  cuDevicePrimaryCtxRelease_v2: "int device",
  cuCtxSetCurrent: "uintptr_t context",
  cuCtxSynchronize: "",
  cuMemAlloc_v2: "_Out_ uintptr_t *address, size_t bytes",
  cuMemFree_v2: "uintptr_t address",
  cuIpcGetMemHandle: "_Out_ uint8_t *handle, uintptr_t address",
  cuMemHostRegister_v2: "uintptr_t address, size_t bytes, uint32_t flags",
  cuMemHostUnregister: "uintptr_t address",
  cuMemcpyAsync: "uintptr_t destination, uintptr_t source, size_t bytes, uintptr_t stream",
  cuStreamCreateWithPriority: "_Out_ uintptr_t *stream, uint32_t flags, int priority",
  cuStreamQuery: "uintptr_t stream",
  cuStreamWaitEvent: "uintptr_t stream, uintptr_t event, uint32_t flags",
  cuStreamDestroy_v2: "uintptr_t stream",
  cuEventCreate: "_Out_ uintptr_t *event, uint32_t flags",
  cuEventRecord: "uintptr_t event, uintptr_t stream",
  cuEventQuery: "uintptr_t event",
  cuEventSynchronize: "uintptr_t event",
  cuEventDestroy_v2: "uintptr_t event",
  cuModuleLoad: "_Out_ uintptr_t *module, const char *path",
  cuModuleGetFunction: "_Out_ uintptr_t *kernel, uintptr_t module, const char *name",
  cuModuleUnload: "uintptr_t module",
  cuLaunchKernel: `uintptr_t kernel, uint32_t gridX, uint32_t gridY, uint32_t gridZ,
    uint32_t blockX, uint32_t blockY, uint32_t blockZ, uint32_t sharedBytes, uintptr_t stream,
    const void *parameters, uintptr_t extra`,
} as const;

export type DriverFunction = keyof typeof PARAMETERS;
export type RawDriver = Record<DriverFunction, (...args: unknown[]) => number>;

let bound: RawDriver | undefined;

/** Throws if the driver's library does not load. */
export function rawDriver(): RawDriver {
  if (!bound) {
    const library = koffi.load(DRIVER_LIBRARY);
    const functions = Object.entries(PARAMETERS).map(([name, parameters]) => [
      name,
      library.func(`int ${name}(${parameters})`),
    ]);
    bound = Object.fromEntries(functions) as RawDriver;
  }
  return bound;
}
