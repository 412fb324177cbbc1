// One suite runs on the device that COLFEED_DEVICE names: cpu, cuda, warps (the CPU at the GPU's
// width) or late (the CPU with queues that complete late).
import { readFileSync } from "node:fs";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { CpuBackend } from "#colfeed/device/cpu/backend.js";
import { hostTarget } from "#colfeed/device/cpu/compiler.js";
import { openDevice, openWith } from "#colfeed/memory/open.js";
import { LateBackend } from "./late.js";

export const deviceName = process.env.COLFEED_DEVICE ?? "cpu";
/** For the tests that start another process, which cannot have the test-only build. */
export const commandDevice = ["warps", "late"].includes(deviceName) ? "cpu" : deviceName;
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

const TEST_BACKENDS = {
  warps: (workers) => new CpuBackend(workers, warpBuild()),
  late: (workers) => new LateBackend(workers),
};

export function openTestDevice(options = {}, name = deviceName) {
  const settings = { pool: !isSanitized, threads: 3, ...options };
  if (!TEST_BACKENDS[name]) return openDevice(name, settings);
  return openWith((workersFor) => ({ backend: TEST_BACKENDS[name](workersFor("cpu")) }), settings);
}

export function expectNothingInUse(device) {
  const nothing = { usedBytes: 0, count: 0 };
  expect(device.stats()).toMatchObject({ device: nothing, pinned: nothing, records: nothing });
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
