// The CUDA device's host code, against a stand-in for the driver.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CSV_MODULE } from "#colfeed/csv/kernels.js";
import { targetsFor } from "#colfeed/device/cuda/targets.js";
import { loadFromStore, storedName } from "#colfeed/device/kernels/store.js";
import { colfeed, root, run } from "./support/command.js";
import { isSanitized, warpBuild } from "./support/device.js";
import { mixedCsv, scratchFile } from "./support/files.js";

describe.skipIf(isSanitized || process.platform !== "linux")("with a fake driver", () => {
  const sample = `${root}examples/trips.csv`;
  let folder = "";
  let env = {};
  const withFault = (fault, args, more) =>
    colfeed(args, { env: { ...env, FAKE_FAULT: fault, ...more } });

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "colfeed-driver-"));
    const source = `${root}test/support/fake-driver.cpp`;
    const built = run("c++", ["-shared", "-fPIC", source, "-o", join(folder, "libcuda.so.1")]);
    expect(built).toMatchObject({ status: 0 });
    const kernels = await loadFromStore(CSV_MODULE, [warpBuild().target], (path) => path);
    const [target] = targetsFor(undefined, { major: 9, minor: 0 });
    mkdirSync(join(folder, "colfeed/kernels"), { recursive: true });
    writeFileSync(join(folder, "colfeed/kernels", storedName(CSV_MODULE, target)), "unread");
    env = { LD_LIBRARY_PATH: folder, XDG_CACHE_HOME: folder, FAKE_KERNELS: kernels };
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  test("auto takes the GPU", () => {
    const report = JSON.parse(withFault("", ["doctor", "--json"]).stdout);
    expect(report.device).toEqual({ id: "cuda:0", model: "Fake GPU", works: true });
    expect(report.driver.cudaVersion).toBe("12.2");
  });

  test("a file read through the pinned ring gives the CPU's bytes", () => {
    const input = scratchFile(mixedCsv(120_000));
    const outputs = ["cuda", "cpu"].map((device) => {
      const args = [
        "convert",
        input,
        `${input}.arrow`,
        "--device",
        device,
        "--chunk-bytes",
        "5000000",
      ];
      expect(withFault("", args)).toMatchObject({ status: 0, stderr: "" });
      return readFileSync(`${input}.arrow`);
    });
    expect(outputs[0].equals(outputs[1])).toBe(true);
  });

  test.each([
    ["mismatch", /driver did not start: cuInit failed.*803/],
    ["old", /compute capability 5\.0/],
    ["busy", /cuda:0 \(Fake GPU\) did not open.*46/],
  ])("an unusable GPU (%s) is a warning under auto and an error under cuda", (fault, cause) => {
    const auto = withFault(fault, ["schema", sample]);
    expect(auto).toMatchObject({ status: 0, stdout: expect.stringContaining("5 rows") });
    expect(auto.stderr).toMatch(/^colfeed: using the CPU, because the GPU is unusable/);
    expect(auto.stderr).toMatch(cause);
    const forced = withFault(fault, ["schema", sample, "--device", "cuda"]);
    expect(forced).toMatchObject({ status: 1, stderr: expect.stringMatching(cause) });
  });

  test("a fault in a worker's copy keeps its cause", () => {
    const result = withFault("copy", ["schema", scratchFile(mixedCsv(120_000))]);
    const stderr = "colfeed: cuEventSynchronize failed: a fake failure (CUDA error 700)\n";
    expect(result).toMatchObject({ status: 1, stderr });
  });

  test("a GPU that was hidden on purpose is no cause for a warning", () => {
    const result = withFault("no-gpu", ["schema", sample], { CUDA_VISIBLE_DEVICES: "" });
    expect(result).toMatchObject({ status: 0, stderr: "" });
  });

  test.each([
    ["no-gpu", "cuda", /^colfeed: cannot use cuda: the NVIDIA driver sees no GPU.*\n$/],
    ["", "cuda:3", /^colfeed: cannot use cuda:3: the driver sees only cuda:0\n$/],
    ["full", "cuda", /^colfeed: .*trips.csv: line 1: out of cuda:0 memory: .*no more\n$/],
    ["launch", "cuda", /^colfeed: cuLaunchKernel failed: a fake failure \(CUDA error 719\)\n$/],
  ])("the fault '%s' on %s is one line", (fault, device, message) => {
    const result = withFault(fault, ["schema", sample, "--device", device]);
    expect(result).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
  });
});
