// The CUDA device's host code, against a stand-in for the driver.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { CSV_MODULE } from "#colfeed/csv/kernels.js";
import { MEMORY_MODULE } from "#colfeed/memory/copy/kernels.js";
import { colfeed, root } from "./support/command.js";
import { isSanitized } from "./support/device.js";
import { mixedCsv, scratchFile } from "./support/files.js";
import { runScript } from "./support/script.js";
import { useFakeDriver } from "./support/stand-ins.js";

describe.skipIf(isSanitized || process.platform !== "linux")("with a fake driver", () => {
  const sample = `${root}examples/trips.csv`;
  const env = useFakeDriver([CSV_MODULE, MEMORY_MODULE]);
  const withFault = (fault, args, more) =>
    colfeed(args, { env: { ...env, FAKE_FAULT: fault, ...more } });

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
    const stderr =
      "colfeed: the GPU is lost until this process ends: a fake failure (CUDA error 700)\n";
    expect(result).toMatchObject({ status: 1, stderr });
  });

  const onFakeGpu = (fault, body, more) =>
    runScript(body, { device: "cuda", env: { ...env, FAKE_FAULT: fault, ...more } });
  const ROUND_TRIP = `const device = await openDevice(name, { threads: 2, copyKernelThreshold: 100 });
    const roundTrip = async (size) => {
      const bytes = Buffer.alloc(size, "a,b\\n1,2\\n");
      const [pinned, buffer] = [device.allocatePinned(size), await device.upload(bytes)];
      await Promise.all([pinned.fill(0), device.copyBatch([{ to: pinned, from: buffer }])]);
      const isRight = bytes.equals(pinned.bytes) && bytes.equals(await buffer.download());
      for (const each of [pinned, buffer]) each.dispose();
      if (!isRight) throw new Error("wrong bytes");
    };`;

  test.each(["", "unreachable-pinned"])("copies work with the fault '%s'", (fault) => {
    const body = `${ROUND_TRIP} for (const size of [64, 5000, 9_000_000]) await roundTrip(size);
      console.log(device.stats().copies.kernel > 0, device.stats().copies.parallel);`;
    expect(onFakeGpu(fault, body)).toEqual({ status: 0, stdout: `${!fault} 2\n`, stderr: "" });
  });

  test("in steady state, no call synchronizes the device", () => {
    const body = `${ROUND_TRIP} for (let round = 0; round < 8; round++) {
        if (round === 4) console.error("steady");
        for (const size of [64, 5000, 9_000_000]) await roundTrip(size);
        (await readCsv(Buffer.from("a\\n1\\n"), { device })).dispose();
        device.stats();
      }`;
    const { status, stderr } = onFakeGpu("", body, { FAKE_LOG: "1" });
    expect({ status, stderr }).toEqual({
      status: 0,
      stderr: expect.stringMatching(/cu.*steady\n$/s),
    });
  });

  test("a kernel's fault rejects the pending calls and the later ones", () => {
    const body = `const device = await openDevice(name);
      const buffer = device.allocate(9_000_000);
      const calls = [buffer.fill(1), buffer.download(), readCsv(buffer)];
      const outcomes = await Promise.allSettled(calls);
      outcomes.push(...(await Promise.allSettled([device.upload(new Uint8Array(1))])));
      console.log(...outcomes.map(({ reason }) => reason.name));
      await device.dispose();`;
    const stdout = `${Array(4).fill("DeviceLostError").join(" ")}\n`;
    expect(onFakeGpu("kernel", body)).toEqual({ status: 0, stdout, stderr: "" });
  });

  test("what is shared is whole blocks of 2 MiB, named by the GPU's UUID", () => {
    const body = `const device = await openDevice("cuda:1");
      const share = await (await device.upload(Uint8Array.of(7))).share();
      const { memory } = share.description;
      console.log(memory.kind, memory.gpu, memory.handle.length, memory.byteLength);
      await device.dispose();`;
    const stdout = `cuda ${"f1".repeat(16)} 128 ${2 ** 21}\n`;
    expect(onFakeGpu("two-gpus", body)).toEqual({ status: 0, stdout, stderr: "" });
  });

  test("two GPUs are two devices, whose buffers do not mix", () => {
    const body = `const [first, second] = [await openDevice("cuda:0"), await openDevice("cuda:1")];
      const buffer = await first.upload(Uint8Array.of(6));
      const copy = await second.upload(await buffer.download());
      console.log(second.id, ...(await copy.download()));
      await second.copy(copy, buffer).catch(({ message }) => console.log(message));`;
    const stdout = expect.stringMatching(/^cuda:1 6\nthe buffer belongs to another device/);
    expect(onFakeGpu("two-gpus", body)).toEqual({ status: 0, stdout, stderr: "" });
  });

  test("a GPU that was hidden on purpose is no cause for a warning", () => {
    const result = withFault("no-gpu", ["schema", sample], { CUDA_VISIBLE_DEVICES: "" });
    expect(result).toMatchObject({ status: 0, stderr: "" });
  });

  test.each([
    ["no-gpu", "cuda", /^colfeed: cannot use cuda: the NVIDIA driver sees no GPU.*\n$/],
    ["", "cuda:3", /^colfeed: cannot use cuda:3: the driver sees only cuda:0\n$/],
    ["full", "cuda", /^colfeed: .*trips.csv: line 1: out of cuda:0 memory: .*no more\n$/],
    ["launch", "cuda", /^colfeed: cuLaunchKernel failed: a fake failure \(CUDA error 701\)\n$/],
  ])("the fault '%s' on %s is one line", (fault, device, message) => {
    const result = withFault(fault, ["schema", sample, "--device", device]);
    expect(result).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
  });
});
