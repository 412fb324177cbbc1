// Driver calls that turn status codes into errors.
import { DeviceError, DeviceLostError } from "../../base/errors.js";
import { CUDA_SUCCESS, type DriverFunction, FATAL_ERRORS, rawDriver } from "./raw.js";

export function failureOf(name: DriverFunction, status: number): DeviceError | undefined {
  if (status === CUDA_SUCCESS) return undefined;
  const text: [string | null] = [null];
  rawDriver().cuGetErrorString(status, text);
  const cause = `${text[0] ?? "unknown error"} (CUDA error ${status})`;
  if (!FATAL_ERRORS.includes(status)) return new DeviceError(`${name} failed: ${cause}`);
  return new DeviceLostError(`the GPU is lost until this process ends: ${cause}`);
}

export function check(name: DriverFunction, status: number): void {
  const failure = failureOf(name, status);
  if (failure) throw failure;
}

export function call(name: DriverFunction, ...args: unknown[]): void {
  check(name, rawDriver()[name](...args));
}

/** Calls a function whose first parameter receives its result. */
export function get(name: DriverFunction, ...args: unknown[]): number {
  const result: [number] = [0];
  call(name, result, ...args);
  return result[0];
}

/** A context is current per thread, and another device may have changed it since the last call. */
export function enter(context: number): void {
  call("cuCtxSetCurrent", context);
}
