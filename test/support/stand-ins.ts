// Builds the stand-ins for system libraries, which other processes load.
import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import { targetsFor } from "#colfeed/device/cuda/targets.js";
import { loadFromStore, storedName } from "#colfeed/device/kernels/store.js";
import { root, run } from "./command.js";
import { warpBuild } from "./device.js";

/** The result is filled with the environment's variables before the first test. */
function useLibrary(source, name, envFor) {
  const env = {};
  let folder = "";
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "colfeed-stand-in-"));
    const library = join(folder, name);
    const args = ["-std=c++17", "-shared", "-fPIC", `${root}test/support/${source}`, "-o", library];
    expect(run("c++", args)).toMatchObject({ status: 0 });
    Object.assign(env, await envFor(library, folder));
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return env;
}

export function useFakeDriver(modules) {
  return useLibrary("fake-driver.cpp", "libcuda.so.1", async (_, folder) => {
    const [target] = targetsFor(undefined, { major: 9, minor: 0 });
    mkdirSync(join(folder, "colfeed/kernels"), { recursive: true });
    for (const module of modules) {
      const stored = join(folder, "colfeed/kernels", storedName(module, target));
      await loadFromStore(module, [warpBuild().target], (path) => copyFileSync(path, stored));
    }
    // The real cuFile must not meet the fake driver.
    return {
      LD_LIBRARY_PATH: folder,
      XDG_CACHE_HOME: folder,
      COLFEED_CUFILE: join(folder, "none"),
    };
  });
}

export function useFakeCuFile() {
  return useLibrary("fake-cufile.cpp", "libcufile.so.0", (path) => ({ COLFEED_CUFILE: path }));
}

export function useFaultyLibc() {
  return useLibrary("faulty-libc.cpp", "faulty.so", (path) => ({ LD_PRELOAD: path }));
}
