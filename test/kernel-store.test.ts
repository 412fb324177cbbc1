import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { hostTarget } from "#colfeed/device/cpu/compiler.js";
import { findNvrtc } from "#colfeed/device/cuda/nvrtc.js";
import { targetsFor } from "#colfeed/device/cuda/targets.js";
import { shippedModule } from "#colfeed/device/kernels/module.js";
import { cacheFolder, compileInto, storedName } from "#colfeed/device/kernels/store.js";
import { Workers } from "#colfeed/device/workers.js";
import { DeviceError } from "#colfeed/index.js";
import { openTestDevice } from "./support/device.js";
import { scratchFolder } from "./support/files.js";

const moduleOf = (body) =>
  shippedModule("probe", ["probe"], () => ({
    "probe.cu": `#include "../collectives.h"\nKERNEL(1) probe(u8* out, u32 count) {\n${body}\n}\n`,
  }));
const fillWith = (value) => moduleOf(`forEachByLane(count, [&](u32 i) { out[i] = ${value}; });`);

async function runProbe(module) {
  await using device = await openTestDevice();
  const { runtime } = device;
  const { probe } = await runtime.kernels(module);
  using out = runtime.allocate(3);
  await using stream = runtime.stream();
  stream.launch(probe, { blocks: 2, bytes: 0 }, [out, 3]);
  await stream.synchronize();
  return [...(await out.download())];
}

beforeEach(() => {
  vi.stubEnv("XDG_CACHE_HOME", scratchFolder());
  onTestFinished(() => vi.unstubAllEnvs());
});

test("a module is compiled at first use, kept, and compiled again when its source changes", async () => {
  expect(await runProbe(fillWith("i + 1"))).toEqual([1, 2, 3]);
  expect(await runProbe(fillWith("i + 1"))).toEqual([1, 2, 3]);
  expect(readdirSync(cacheFolder())).toHaveLength(1);
  expect(await runProbe(fillWith("7"))).toEqual([7, 7, 7]);
  expect(readdirSync(cacheFolder())).toHaveLength(2);
});

test("a damaged file in the cache is replaced", async () => {
  const module = fillWith("9");
  const target = hostTarget();
  await compileInto(cacheFolder(), module, target);
  writeFileSync(join(cacheFolder(), storedName(module, target)), "damaged");
  expect(await runProbe(module)).toEqual([9, 9, 9]);
});

test("a compiler's error names the file and line, and leaves nothing behind", async () => {
  await expect(runProbe(moduleOf("nonsense;"))).rejects.toThrow(/probe\/probe.cu:3\b.*nonsense/);
  expect(readdirSync(cacheFolder())).toEqual([]);
});

test("a missing C++ compiler is named", async () => {
  vi.stubEnv("CXX", "no-such-compiler");
  const compiling = compileInto(cacheFolder(), fillWith("1"), hostTarget());
  await expect(compiling).rejects.toThrow(DeviceError);
  await expect(compiling).rejects.toThrow('the C++ compiler "no-such-compiler", which is missing');
});

test.each([
  [9, 0, ["sm_90.cubin"]],
  [8, 9, ["sm_89.cubin", "sm_86.cubin", "sm_80.cubin"]],
  [12, 0, ["sm_120.cubin"]],
])("compute capability %i.%i takes %j, and then PTX", (major, minor, suffixes) => {
  const targets = targetsFor(undefined, { major, minor });
  expect(targets.map(({ suffix }) => suffix)).toEqual([...suffixes, "compute_70.ptx"]);
});

test.skipIf(!findNvrtc())("NVRTC compiles without a GPU", async () => {
  const workers = new Workers(1);
  onTestFinished(() => workers.close());
  const [target] = targetsFor(workers, { major: 9, minor: 0 });
  const path = await compileInto(cacheFolder(), fillWith("1"), target);
  expect(readFileSync(path).subarray(1, 4).toString()).toBe("ELF");
});
