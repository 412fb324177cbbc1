import { randomBytes } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { defaultDevice, openDevice, readCsv, UsageError } from "#colfeed/index.js";
import { root, run } from "./support/command.js";
import { commandDevice, expectNothingInUse, openTestDevice, useDevice } from "./support/device.js";
import { mixedCsv, scratchFile } from "./support/files.js";

const shared = useDevice();

describe("buffers", () => {
  test.each([0, 1, 255, 2 ** 21 + 1, 9_000_000])("%i bytes go up and come back", async (size) => {
    const bytes = randomBytes(size);
    using buffer = await shared.device.upload(bytes);
    expect(bytes.equals(await buffer.download())).toBe(true);
  });

  test("an array that is unmapped during its upload is an error, not a crash", async () => {
    const memory = new ArrayBuffer(2 ** 26, { maxByteLength: 2 ** 26 });
    const uploading = shared.device.upload(new Uint8Array(memory));
    memory.resize(0);
    await expect(uploading).rejects.toThrow("resized or transferred");
  });

  test("a slice keeps its memory after the buffer is disposed of", async () => {
    const buffer = await shared.device.upload(Uint8Array.of(1, 2, 3, 4));
    using slice = buffer.slice(1, 3);
    buffer.dispose();
    buffer.dispose();
    using _neighbour = await shared.device.upload(new Uint8Array(4));
    expect([...(await slice.download())]).toEqual([2, 3]);
    await expect(buffer.download()).rejects.toThrow(new UsageError("the buffer was disposed"));
    expect(() => slice.slice(1, 3)).toThrow(UsageError);
  });
});

test("any number of copies at once take little pinned memory", async () => {
  await using device = await openTestDevice();
  const bytes = randomBytes(2 ** 21 + 1);
  const roundTrip = async () => {
    using buffer = await device.upload(bytes);
    return bytes.equals(await buffer.download());
  };
  expect(await Promise.all(Array.from({ length: 40 }, roundTrip))).not.toContain(false);
  expect(device.stats().pinned.peakBytes).toBeLessThanOrEqual(16 * 2 ** 20);
});

describe("streams", () => {
  test("device work waits for earlier host work, and holds its memory until it is done", async () => {
    const { runtime } = shared.device;
    await using stream = runtime.stream();
    using result = runtime.allocate(4);
    {
      using source = runtime.allocatePinned(4);
      const { bytes } = source;
      stream.runOnHost([source], async () => void bytes.set(await setTimeout(10, [5, 6, 7, 8])));
      stream.copy(result, source);
    }
    expect(shared.device.stats().pinned.usedBytes).toBeGreaterThan(0);
    await stream.synchronize();
    expect(shared.device.stats().pinned.usedBytes).toBe(0);
    expect([...(await result.download())]).toEqual([5, 6, 7, 8]);
  });

  test("an event orders two streams", async () => {
    const { runtime } = shared.device;
    await using first = runtime.stream();
    await using second = runtime.stream();
    const order = [];
    first.runOnHost([], async () => void order.push(await setTimeout(10, "first")));
    second.wait(first.record());
    second.runOnHost([], async () => void order.push("second"));
    await second.synchronize();
    expect(order).toEqual(["first", "second"]);
  });

  test("a failure skips the later work and fails the later events", async () => {
    await using stream = shared.device.runtime.stream();
    const later = vi.fn(async () => {});
    stream.runOnHost([], () => Promise.reject(new Error("broken")));
    stream.runOnHost([], later);
    await expect(stream.synchronize()).rejects.toThrow("broken");
    expect(later).not.toHaveBeenCalled();
  });
});

describe("devices", () => {
  test("disposing of one stops its calls and ends its buffers", async () => {
    const device = await openTestDevice();
    const buffer = await device.upload(Uint8Array.of(1));
    const path = scratchFile(mixedCsv(9000));
    const onProgress = () => void device.dispose();
    await expect(readCsv(path, { device, chunkBytes: 30_000, onProgress })).rejects.toThrow(
      "device was disposed",
    );
    await device.dispose();
    await expect(buffer.download()).rejects.toThrow("the device was disposed");
    buffer.dispose();
    expect(device.stats().device).toMatchObject({ usedBytes: 0, reservedBytes: 0 });
  });

  test("trim gives the pools' memory back", async () => {
    (await shared.device.upload(randomBytes(1000))).dispose();
    shared.device.trim();
    const nothing = { reservedBytes: 0 };
    expect(shared.device.stats()).toMatchObject({ device: nothing, pinned: nothing });
  });

  test("a worker that fails ends the read, and the next one works", async () => {
    await using device = await openTestDevice();
    const path = scratchFile(mixedCsv(9000));
    (await readCsv(Buffer.from("a\n"), { device })).dispose();
    const { workers } = device.runtime.backend;
    workers.run = () => Promise.reject(new Error("worker exited"));
    await expect(readCsv(path, { device, chunkBytes: 30_000 })).rejects.toThrow("worker exited");
    expectNothingInUse(device);
    delete workers.run;
    using table = await readCsv(path, { device });
    expect(table.numRows).toBe(9000);
  });

  test.each([
    ["gpu"],
    ["cuda:x"],
    ["cpu", { threads: 0 }],
    ["cpu", { thread: 1 }],
    ["cpu", { memoryLimit: -1 }],
  ])("opening %j with %j is a wrong call", (name, options) =>
    expect(openDevice(name, options)).rejects.toThrow(UsageError),
  );

  test("the default one can be disposed of, and opens again", async () => {
    (await readCsv(Buffer.from("a\n1\n"))).dispose();
    const first = await defaultDevice();
    expect(first.stats().device.peakBytes).toBeGreaterThan(0);
    await first.dispose();
    expect((await readCsv(Buffer.from("a\n1\n"))).numRows).toBe(1);
    await (await defaultDevice()).dispose();
  });

  test("ones that are dropped without being disposed of do not harm later ones", () => {
    const script = `import { openDevice } from "colfeed";
      for (let round = 0; round < 4; round++) {
        const device = await openDevice(${JSON.stringify(commandDevice)}, { threads: 1 });
        process.stdout.write(String(await (await device.upload(Uint8Array.of(round))).download()));
        gc();
      }`;
    const args = ["--expose-gc", "--input-type=module", "-e", script];
    expect(run(process.execPath, args, { cwd: root })).toMatchObject({ status: 0, stdout: "0123" });
  });

  test("a program that disposes of nothing still ends by itself", () => {
    const script = `import { openDevice, readCsv } from "colfeed";
      const device = await openDevice(${JSON.stringify(commandDevice)});
      console.log((await readCsv(process.argv[1], { device })).numRows, (await readCsv(process.argv[1])).numRows);`;
    const args = ["--input-type=module", "-e", script, scratchFile(mixedCsv(20_000))];
    const result = run(process.execPath, args, { cwd: root, timeout: 200_000 });
    expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining("20000 20000\n") });
  });
});
