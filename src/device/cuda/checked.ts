// Driver calls that turn status codes into errors.
import { DeviceError } from "../../base/errors.js";
import { CUDA_SUCCESS, type DriverFunction, rawDriver } from "./raw.js";

export function check(name: DriverFunction, status: number): void {
  if (status === CUDA_SUCCESS) return;
  const text: [string | null] = [null];
  rawDriver().cuGetErrorString(status, text);
  throw new DeviceError(`${name} failed: ${text[0] ?? "unknown error"} (CUDA error ${status})`);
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
