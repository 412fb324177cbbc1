// The cuFile binding, against a stand-in, and against the real library where that can run.
import { existsSync, readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { CSV_MODULE } from "#colfeed/csv/kernels.js";
import { MEMORY_MODULE } from "#colfeed/memory/copy/kernels.js";
import { runs } from "./support/arbitraries.js";
import { colfeed, root } from "./support/command.js";
import { deviceName, isSanitized } from "./support/device.js";
import { scratchFolder } from "./support/files.js";
import { runFileScript } from "./support/script.js";
import { useFakeCuFile, useFakeDriver, useFaultyLibc } from "./support/stand-ins.js";

const FORCED = { files: { cuFile: "on", cuFileThreshold: 0 } };

function behavesAsCuFile(script) {
  test("random reads and writes equal plain ones", () => {
    const result = script(`
      const settings = ${JSON.stringify(runs(25))};
      const reads = await checkReads(device, path, {}, settings);
      const writes = await checkWrites(device, path, {}, settings);
      equal(reads.transport, "cufile");
      ok(reads.cuFileBytes > 0 && writes.cuFileBytes > 0);`);
    expect(result).toMatchObject({ status: 0 });
  });

  test("many ranges go in batches, either way, and a registered buffer is used", () => {
    const result = script(`
      const contents = randomBytes(40_000_000);
      fs.writeFileSync(path, contents);
      const file = await openFile(path, { device, mode: "r+" });
      const ranges = Array.from({ length: 600 }, (_, i) => ({ offset: 65_001 * i, length: 900 }));
      const expected = Buffer.concat(ranges.map(({ offset }) => contents.subarray(offset, offset + 900)));
      const whole = device.allocate(2 ** 20);
      const into = whole.slice(77, 77 + expected.length);
      const registration = await registerBuffer(whole);
      ok(registration.isRegistered);
      await rejects(registerBuffer(into), /registered already/);
      await file.readRanges(ranges, { into });
      ok(expected.equals(await into.download()));
      const { cuFileBatches, cuFileBytes, systemCalls } = file.stats();
      ok(cuFileBatches > 0);
      deepEqual([cuFileBytes, systemCalls], [expected.length, 0]);

      await into.fill(7);
      await file.writeRanges(into, ranges);
      for (const { offset } of ranges) contents.fill(7, offset, offset + 900);
      ok(contents.equals(fs.readFileSync(path)));
      ok(file.stats().cuFileBatches > cuFileBatches);
      await file.read({ offset: 5, into });
      ok(contents.subarray(5, 5 + expected.length).equals(await into.download()));
      into.dispose();
      whole.dispose();
      ok(inUse()[0] > 0);
      await registration.dispose();`);
    expect(result).toMatchObject({ status: 0 });
  });

  test("a buffer that is registered in part can be read into", () => {
    const result = script(`
      const contents = randomBytes(3_000_000);
      fs.writeFileSync(path, contents);
      const into = device.allocate(contents.length);
      const front = into.slice(0, 500_000);
      const registration = await registerBuffer(front);
      await (await openFile(path, { device })).read({ into });
      ok(contents.equals(await into.download()));
      for (const held of [registration, front, into]) await held.dispose();`);
    expect(result).toMatchObject({ status: 0 });
  });

  test("batches of several devices and sizes do not starve one another", () => {
    const result = script(`
      fs.writeFileSync(path, randomBytes(40_000_000));
      const other = await openDevice(name, ${JSON.stringify(FORCED)});
      const offsets = Array.from({ length: 1000 }, (_, i) => 39_001 * i * 7 % 39_000_000);
      await Promise.all([device, other].map(async (device) => {
        const file = await openFile(path, { device });
        for (const lengths of [100, 5000, 100]) (await file.readRanges({ offsets, lengths })).dispose();
      }));
      await other.dispose();`);
    expect(result).toMatchObject({ status: 0 });
  });

  test("devices open it together, and while another one reads", () => {
    const result = script(`
      const contents = randomBytes(100_000);
      fs.writeFileSync(path, contents);
      const check = async (device) => {
        const file = await openFile(path, { device });
        const bytes = await file.read();
        ok(contents.equals(await bytes.download()));
        bytes.dispose();
        await file.dispose();
      };
      const checkAnother = async () => {
        const other = await openDevice(name, ${JSON.stringify({ threads: 1, ...FORCED })});
        await check(other);
        await other.dispose();
      };
      await Promise.all([check(device), checkAnother(), checkAnother()]);
      let isDone = false;
      const late = checkAnother().finally(() => { isDone = true; });
      while (!isDone) await check(device);
      await late;`);
    expect(result).toMatchObject({ status: 0 });
  });

  test("calls on a stream run between its other work", () => {
    const result = script(`
      const file = await openFile(path, { device, mode: "w+" });
      const [first, second] = [device.allocate(65_537), device.allocate(65_537)];
      const stream = device.stream();
      first.fill(3, { stream });
      file.write(first, { offset: 9, stream });
      first.fill(4, { stream });
      file.read({ offset: 9, into: second, stream });
      device.copy(first, second, { stream });
      await stream.synchronize();
      ok(Buffer.alloc(65_537, 3).equals(await first.download()));
      equal(file.stats().cuFileStreamCalls, 2);

      file.read({ offset: 10, into: second, stream });
      first.fill(5, { stream });
      await rejects(stream.synchronize(), /cannot read 65537 bytes at offset 10: the file ends/);
      equal((await first.download())[0], 3);
      first.dispose();
      second.dispose();`);
    expect(result).toMatchObject({ status: 0 });
  });

  test("a file that has shrunk is named, and another device can open cuFile again", () => {
    const result = script(`
      fs.writeFileSync(path, randomBytes(3_000_000));
      const other = await openDevice(name, ${JSON.stringify(FORCED)});
      const file = await openFile(path, { device: other });
      fs.truncateSync(path, 1_000_001);
      await rejects(file.read({ length: 3_000_000 }), /data.bin: cannot read .* has shrunk/);
      await other.dispose();
      const bytes = await (await openFile(path, { device })).read();
      ok(fs.readFileSync(path).equals(await bytes.download()));
      bytes.dispose();`);
    expect(result).toMatchObject({ status: 0 });
  });

  test("a program that ends with cuFile open ends cleanly", () => {
    const result = script(`
      fs.writeFileSync(path, randomBytes(100_000));
      await (await openFile(path, { device })).read();
      process.exit();`);
    expect(result).toMatchObject({ status: 0 });
    expect(existsSync(`${root}cufile.log`)).toBe(false);
  });
}

const hasRealCuFile = deviceName.startsWith("cuda") && process.env.COLFEED_TEST_CUFILE === "1";

describe.skipIf(isSanitized || !hasRealCuFile)("the real cuFile", () => {
  behavesAsCuFile((body) => runFileScript(body, { settings: FORCED }));
});

describe.skipIf(isSanitized || process.platform !== "linux")("a fake cuFile", () => {
  const envs = [useFakeDriver([CSV_MODULE, MEMORY_MODULE]), useFakeCuFile(), useFaultyLibc()];
  const envWith = (more) => Object.assign({}, ...envs, more);
  const script = (body, more, settings = FORCED) =>
    runFileScript(body, { device: "cuda", settings, env: envWith(more) });

  behavesAsCuFile(script);

  const TELL = `fs.writeFileSync(path, randomBytes(300_000));
    const file = await openFile(path, { device, mode: "r+" });
    const [large, small] = [await file.read(), await file.read({ length: 1000 })];
    ok(fs.readFileSync(path).equals(await large.download()));
    await file.write(large);
    large.dispose();
    small.dispose();
    console.log(JSON.stringify({ ...file.transport, ...file.stats() }));`;

  test.each([
    ["", "", /nvidia-fs kernel module is not loaded/, false],
    ["nvidia-fs", "", /\/run\/udev is missing/, false],
    ["nvidia-fs udev", "refusing", /cuFileDriverOpen failed: cuFile error 5001/, true],
    ["nvidia-fs udev", "compatible", /in its compatibility mode/, true],
    ["nvidia-fs udev", "no-udev", /cuFile error 5027/, true],
    ["nvidia-fs udev no-direct", "", /the file refuses O_DIRECT/, true],
    ["nvidia-fs udev", "unsupported-disk", /trial read of this file did not go straight/, true],
  ])("auto leaves it alone and says why: %s, %s", (FAULTS, FAKE_CUFILE, reason, isOpened) => {
    const { stdout, stderr } = script(TELL, { FAULTS, FAKE_CUFILE }, {});
    expect(JSON.parse(stdout)).toMatchObject({ name: "buffered", cuFileBytes: 0 });
    expect(JSON.parse(stdout).reason).toMatch(reason);
    expect(stderr.includes("cuFileDriverOpen")).toBe(isOpened);
  });

  test("auto uses direct storage for large reads alone, and closes it in order", () => {
    const { stdout, stderr } = script(TELL, { FAULTS: "nvidia-fs udev" }, {});
    expect(JSON.parse(stdout)).toMatchObject({ name: "cufile", cuFileBytes: 300_000 });
    expect(stderr.trim().split("\n")).toEqual([
      ...["cuFileDriverOpen", "cuFileHandleRegister"],
      ...["cuFileHandleDeregister", "cuFileDriverClose_v2"],
    ]);
  });

  test("batches are split at its limit", () => {
    const body = `fs.writeFileSync(path, randomBytes(3_000_000));
      const file = await openFile(path, { device });
      const offsets = Array.from({ length: 30 }, (_, i) => 99_000 * i);
      (await file.readRanges({ offsets, lengths: 99 })).dispose();
      deepEqual([file.stats().cuFileBatches, file.stats().cuFileCalls], [4, 4]);`;
    expect(script(body, { FAKE_CUFILE: "small-batches" })).toMatchObject({ status: 0 });
  });

  test("off never loads it", () => {
    const result = script(TELL, { FAULTS: "nvidia-fs udev" }, { files: { cuFile: "off" } });
    expect(result).toMatchObject({ stdout: expect.stringContaining("turned off"), stderr: "" });
  });

  test.each([
    [{ FAKE_CUFILE: "no-udev" }, "cuFile error 5027"],
    [{ COLFEED_CUFILE: "/missing.so" }, "libcufile.so.0 was not found"],
  ])("on fails where it cannot work, and empties no file: %o", (env, cause) => {
    const body = `fs.writeFileSync(path, "precious");
      await rejects(openFile(path, { device, mode: "w" }), /data.bin: cannot open with cuFile: .*${cause}/);
      equal(fs.readFileSync(path, "utf8"), "precious");`;
    expect(script(body, env)).toMatchObject({ status: 0 });
  });

  test("its errors name the file and the range", () => {
    const body = `fs.writeFileSync(path, randomBytes(3_000_000));
      const file = await openFile(path, { device });
      const ranges = [0, 1, 2, 3, 4].map((i) => ({ offset: 500_000 * i, length: 100 }));
      await rejects(file.readRanges(ranges), /data.bin: cannot read range 1 .*: cuFile error 5030/);`;
    expect(script(body, { FAKE_CUFILE: "failing" })).toMatchObject({ status: 0 });
  });

  test("registrations of one allocation that are made together are all remembered", () => {
    const result = script(`
      const whole = device.allocate(2 ** 20);
      const halves = [whole.slice(0, 2 ** 19), whole.slice(2 ** 19)];
      const registrations = await Promise.all(halves.map((half) => registerBuffer(half)));
      for (const half of halves) await rejects(registerBuffer(half), /registered already/);
      for (const held of [...registrations, ...halves, whole]) await held.dispose();`);
    expect(result).toMatchObject({ status: 0 });
  });

  test("closing the device ends a registration before the memory goes", () => {
    const body = `await registerBuffer(device.allocate(100)); await device.dispose();`;
    const { stderr } = script(body, { FAKE_LOG: "1" });
    expect(stderr).toMatch(/cuFileBufDeregister\ncuFileDriverClose_v2\ncuMemFree_v2/);
  });

  test.each([
    ["compatible", true],
    ["", false],
  ])("doctor tells of its mode (%s), and leaves no log", (FAKE_CUFILE, isCompatibilityMode) => {
    const cwd = scratchFolder();
    const { stdout } = colfeed(["doctor", "--json"], { cwd, env: envWith({ FAKE_CUFILE }) });
    expect(JSON.parse(stdout).cuFile).toMatchObject({
      library: { version: "1.15" },
      isCompatibilityMode,
      whyUnused: "the nvidia-fs kernel module is not loaded",
    });
    expect(readdirSync(cwd)).toEqual([]);
  });

  test("without it, random reads and writes through the pinned ring equal plain ones", () => {
    const body = `const settings = ${JSON.stringify(runs(25))};
      await checkReads(device, path, {}, settings);
      await checkWrites(device, path, {}, settings);`;
    const settings = { files: { inlineThreshold: 0, taskBytes: 50_000 } };
    expect(script(body, {}, settings)).toMatchObject({ status: 0, stderr: "" });
  });
});
