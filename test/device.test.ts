import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { defaultDevice, openDevice, readCsv, UsageError } from "#colfeed/index.js";
import { expectNothingInUse, isSanitized, openTestDevice, useDevice } from "./support/device.js";
import { mixedCsv, scratchFile } from "./support/files.js";

import { runScript } from "./support/script.js";

const shared = useDevice();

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
    expect(shared.device.stats()).toMatchObject({
      device: nothing,
      pinned: nothing,
      records: nothing,
    });
  });

  test("a worker that fails ends the read, and the next one works", async () => {
    await using device = await openTestDevice();
    const path = scratchFile(mixedCsv(9000));
    (await readCsv(Buffer.from("a\n"), { device })).dispose();
    const { workers } = device.runtime.backend;
    workers.withTurn = () => Promise.reject(new Error("worker exited"));
    await expect(readCsv(path, { device, chunkBytes: 30_000 })).rejects.toThrow("worker exited");
    expectNothingInUse(device);
    delete workers.withTurn;
    using table = await readCsv(path, { device });
    expect(table.numRows).toBe(9000);
  });

  test.each([
    ["gpu"],
    ["cuda:x"],
    ["cpu", { threads: 0 }],
    ["cpu", { thread: 1 }],
    ["cpu", { memoryLimit: -1 }],
    ["cpu", { pinnedLimit: "1 GiB" }],
    ["cpu", { pool: { initial: 1 } }],
    ["cpu", { pinnedPool: { growthBytes: 0 } }],
    ["cpu", { debugLeaks: "yes" }],
    ["cpu", { onWarning: true }],
    ["cpu", { pool: null }],
    ["cpu", null],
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

  test.skipIf(isSanitized)(
    "ones that are dropped without being disposed of do not harm later ones",
    () => {
      const result = runScript(`for (let round = 0; round < 4; round++) {
      const device = await openDevice(name, { threads: 1 });
      process.stdout.write(String(await (await device.upload(Uint8Array.of(round))).download()));
      gc();
    }`);
      expect(result).toMatchObject({ status: 0, stdout: "0123" });
    },
  );

  test.skipIf(isSanitized)("a program that disposes of nothing still ends by itself", () => {
    const path = JSON.stringify(scratchFile(mixedCsv(20_000)));
    const result = runScript(`const device = await openDevice(name);
      console.log((await readCsv(${path}, { device })).numRows, (await readCsv(${path})).numRows);`);
    expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining("20000 20000\n") });
  });
});
