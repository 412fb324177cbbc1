// Driver calls that take long or need a large stack, and so run on workers.
import { readFileSync } from "node:fs";
import { call, check, enter, get } from "./checked.js";
import {
  CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
  CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
  CUDA_ERROR_NO_DEVICE,
  CUDA_ERROR_NOT_FOUND,
  CUDA_ERROR_STUB_LIBRARY,
  rawDriver,
} from "./raw.js";

export interface Gpu {
  readonly ordinal: number;
  readonly name: string;
  readonly major: number;
  readonly minor: number;
  readonly multiprocessors: number;
  readonly memoryBytes: number;
  readonly kernelsReachPinned: boolean;
}

/** Starts the driver. */
export function listGpus(): Gpu[] {
  const status = rawDriver().cuInit(0);
  if (status === CUDA_ERROR_NO_DEVICE || status === CUDA_ERROR_STUB_LIBRARY) return [];
  check("cuInit", status);
  return Array.from({ length: get("cuDeviceGetCount") }, (_, ordinal) => {
    const device = get("cuDeviceGet", ordinal);
    const name = Buffer.alloc(256);
    call("cuDeviceGetName", name, name.length, device);
    const attribute = (which: number): number => get("cuDeviceGetAttribute", which, device);
    return {
      ordinal,
      name: name.toString("utf8", 0, name.indexOf(0)),
      major: attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
      minor: attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      memoryBytes: get("cuDeviceTotalMem_v2", device),
      kernelsReachPinned:
        attribute(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) !== 0,
    };
  });
}

export function retainContext(ordinal: number): number {
  return get("cuDevicePrimaryCtxRetain", get("cuDeviceGet", ordinal));
}

/** Unchecked, because it cleans up after faults too. */
export function releaseContext(ordinal: number): void {
  const device: [number] = [0];
  rawDriver().cuDeviceGet(device, ordinal);
  rawDriver().cuDevicePrimaryCtxRelease_v2(device[0]);
}

export interface ModuleRequest {
  readonly context: number;
  readonly path: string;
  readonly kernels: readonly string[];
}

export interface LoadedModule {
  readonly module: number;
  readonly kernels: Record<string, number>;
}

export function loadModule({ context, path, kernels }: ModuleRequest): LoadedModule {
  enter(context);
  const module = get("cuModuleLoad", path);
  const image = readFileSync(path, "latin1");
  const entries = kernels.map((name) => [name, findKernel(module, name, image)]);
  return { module, kernels: Object.fromEntries(entries) };
}

function findKernel(module: number, name: string, image: string): number {
  // Without extern "C", the symbol is the name's length, the name, and the parameters' types.
  const mangled = image.match(RegExp(`_Z${name.length}${name}\\w+`, "g")) ?? [];
  for (const symbol of new Set([...mangled, name])) {
    const kernel: [number] = [0];
    const status = rawDriver().cuModuleGetFunction(kernel, module, symbol);
    if (status === CUDA_ERROR_NOT_FOUND) continue;
    check("cuModuleGetFunction", status);
    return kernel[0];
  }
  throw new Error(
    `${name} is not a kernel: declare it with KERNEL() or __global__, and not static`,
  );
}

export const LIST_GPUS = { module: import.meta.url, run: listGpus };
export const RETAIN_CONTEXT = { module: import.meta.url, run: retainContext };
export const RELEASE_CONTEXT = { module: import.meta.url, run: releaseContext };
export const LOAD_MODULE = { module: import.meta.url, run: loadModule };
