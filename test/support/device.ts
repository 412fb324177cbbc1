// One suite runs on the device that COLFEED_DEVICE names: cpu, cuda, or warps, which is the CPU at
// the GPU's width.
import { readFileSync } from "node:fs";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { CpuBackend } from "#colfeed/device/cpu/backend.js";
import { hostTarget } from "#colfeed/device/cpu/compiler.js";
import { Workers } from "#colfeed/device/workers.js";
import { Device, openDevice } from "#colfeed/memory/device.js";
import { Runtime } from "#colfeed/memory/runtime.js";

export const deviceName = process.env.COLFEED_DEVICE ?? "cpu";
/** For the tests that start another process, which cannot have the test-only build. */
export const commandDevice = deviceName === "warps" ? "cpu" : deviceName;
/** Under a sanitizer every buffer is an allocation of its own, and the random tests are shorter. */
export const isSanitized = process.env.COLFEED_SANITIZE === "1";

export function warpBuild() {
  const lanes = readFileSync(new URL("warp-lanes.h", import.meta.url), "utf8");
  // Fortified longjmp refuses to change stacks.
  const target = hostTarget(["-O1", "-U_FORTIFY_SOURCE"]);
  return {
    geometry: { warpSize: 32, blockSize: 256, parallelBlocks: 2 },
    target: {
      suffix: `warps-${target.suffix}`,
      options: [...target.options, lanes],
      compile: (source, path) => target.compile(lanes + source, path),
    },
  };
}

export async function openTestDevice(options = {}) {
  const settings = { pool: !isSanitized, threads: 3, ...options };
  if (deviceName !== "warps") return openDevice(deviceName, settings);
  return new Device(
    new Runtime(new CpuBackend(new Workers(settings.threads), warpBuild()), settings),
  );
}

export function expectNothingInUse(device) {
  const { device: onDevice, pinned } = device.stats();
  expect({ device: onDevice.usedBytes, pinned: pinned.usedBytes }).toEqual({
    device: 0,
    pinned: 0,
  });
}

/** A device for the whole file. A test fails if it leaves any of its memory in use. */
export function useDevice() {
  const shared = { device: undefined };
  beforeAll(async () => {
    shared.device = await openTestDevice();
  });
  afterEach(() => expectNothingInUse(shared.device));
  afterAll(() => shared.device?.dispose());
  return shared;
}
