// Faults that need another process: system calls that misbehave, and workers that die.
import { describe, expect, test } from "vitest";
import { runs } from "./support/arbitraries.js";
import { isSanitized } from "./support/device.js";
import { runFileScript } from "./support/script.js";
import { useFaultyLibc } from "./support/stand-ins.js";

describe.skipIf(isSanitized || process.platform !== "linux")("with faulty system calls", () => {
  const env = useFaultyLibc();
  const passes = (FAULTS, body, settings) =>
    expect(runFileScript(body, { settings, env: { ...env, FAULTS } })).toMatchObject({
      status: 0,
      stderr: "",
    });
  const LARGE = `const contents = randomBytes(60_000_000);
    fs.writeFileSync(path, contents);
    const file = await openFile(path, { device, mode: "r+" });
    const stillWorks = async () => {
      deepEqual(inUse(), [0, 0, 0]);
      const into = await file.read({ offset: 3, into: Buffer.alloc(20_000) });
      ok(into.equals(fs.readFileSync(path).subarray(3, 20_003)));
    };
    const scattered = Array.from({ length: 3000 }, (_, i) => ({ offset: 19_000 * i, length: 100 }));
    const doubled = [0, 0].map((offset) => ({ offset, length: contents.length }));
    const CALLS = [
      (options) => file.read(options),
      (options) => file.read({ into: Buffer.alloc(contents.length), ...options }),
      (options) => file.readRanges(scattered, options),
      (options) => file.readRanges(doubled, options),
    ];`;
  const SMALL_TASKS = { files: { taskBytes: 65_536 } };

  test("short and interrupted reads and writes are continued, and a cold cache changes nothing", () => {
    passes(
      "short cold",
      `const settings = ${JSON.stringify(runs(25))};
      await checkReads(device, path, {}, settings);
      await checkWrites(device, path, {}, settings);`,
    );
  });

  test("a bad block is an error that names its range", () => {
    passes(
      "bad-block cold",
      `${LARGE}
      const ranges = [...scattered.slice(0, 99), { offset: 999_990, length: 20 }];
      await rejects(file.readRanges(ranges), /data.bin: cannot read range 99 \\(20 bytes at offset 999990\\): i\\/o error/);
      await stillWorks();`,
    );
  });

  test("a disk that fills up is an error, and an append has then left no gap", () => {
    passes(
      "full",
      `const contents = randomBytes(30_000_000);
      const file = await openFile(path, { device, mode: "a" });
      const calls = [file.write(contents), file.write(Buffer.from("x")), file.sync()];
      for (const { reason } of await Promise.allSettled(calls)) {
        match(reason.message, /data.bin: cannot write 30000000 bytes at offset 0: no space left/);
      }
      ok(fs.readFileSync(path).equals(contents.subarray(0, 1_000_000)));
      equal(file.size, 1_000_000);`,
    );
  });

  test("a file that shrinks during a read is an error", () => {
    passes(
      "slow cold",
      `${LARGE}
      for (const call of CALLS) {
        fs.writeFileSync(path, contents);
        await file.read({ offset: contents.length - 1, into: Buffer.alloc(1) });
        const [before, reading] = [file.stats().requests, call({})];
        while (file.stats().requests === before) await setTimeout(1);
        fs.truncateSync(path, 100_000);
        await rejects(reading, /data.bin: cannot read .* at offset .*: the file has shrunk/);
        await stillWorks();
      }`,
      SMALL_TASKS,
    );
  });

  test("an abort stops reads and writes that are under way, with most of their calls unmade", () => {
    passes(
      "slow cold",
      `${LARGE}
      for (const call of [...CALLS, (options) => file.write(contents, options)]) {
        const controller = new AbortController();
        const [before, running] = [file.stats(), call({ signal: controller.signal })];
        await setTimeout(100);
        controller.abort(new Error("enough"));
        await rejects(running, /enough/);
        const moved = (stats) => stats.bytesRead + stats.bytesWritten;
        ok(moved(file.stats()) - moved(before) < (call === CALLS[2] ? 150_000 : 30_000_000));
        await stillWorks();
      }`,
      SMALL_TASKS,
    );
  });

  test("an abort does not wait for the workers or the windows that another read holds", () => {
    passes(
      "slow cold",
      `${LARGE}
      for (const call of [CALLS[0], CALLS[3]]) {
        const [long, short] = [new AbortController(), new AbortController()];
        const holding = call({ signal: long.signal });
        await setTimeout(100);
        const waiting = call({ signal: short.signal });
        await setTimeout(20);
        const before = file.stats().bytesRead;
        short.abort(new Error("short"));
        await rejects(waiting, /short/);
        ok(file.stats().bytesRead - before < 4_000_000);
        long.abort(new Error("long"));
        await rejects(holding, /long/);
      }`,
      SMALL_TASKS,
    );
  });

  test("a worker that comes late does not open what has the file's descriptor by then", () => {
    passes(
      "",
      `const { execFileSync } = await import("node:child_process");
      const { FILE_SHIFT } = await import("#colfeed/io/file/shift.js");
      const { PieceBoard } = await import("#colfeed/memory/copy/piece-board.js");
      execFileSync("mkfifo", [path]);
      const fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
      const far = { fd, usesCache: true, verb: "read", runs: { offsets: new Float64Array(5000) } };
      await device.runtime.backend.workers.run(FILE_SHIFT, { far, board: new PieceBoard().memory });`,
    );
  });

  test("of batched reads, only the one on a bad block fails", () => {
    passes(
      "bad-block cold",
      `${LARGE}
      const reads = Array.from({ length: 100 }, (_, i) => file.read({ offset: 20_000 * i, into: Buffer.alloc(9) }));
      const failed = (await Promise.allSettled(reads)).filter(({ reason }) => reason);
      match(failed.map(({ reason }) => reason.message).join(), /^[^,]*9 bytes at offset 1000000: i.o error$/);`,
    );
  });

  test("a worker that dies rejects its request, and the next call works", () => {
    passes(
      "slow cold",
      `${LARGE}
      for (const call of [...CALLS, (options) => file.write(contents, { offset: 0 })]) {
        // Node aborts if a thread is terminated while it loads an addon, so all three load it first.
        const { COPY_BYTES } = await import("#colfeed/device/cpu/tasks.js");
        const nothing = { destination: 0, source: 0, byteLength: 0 };
        await Promise.all([1, 2, 3].map(() => device.runtime.backend.workers.run(COPY_BYTES, nothing)));
        const [before, running] = [file.stats().systemCalls, call({})];
        while (file.stats().systemCalls === before) await setTimeout(1);
        for (const worker of workers.splice(0)) worker.terminate();
        await rejects(running, /DeviceError: .*data.bin: cannot (read|write) .*offset.*worker exited/);
        await stillWorks();
      }`,
      SMALL_TASKS,
    );
  });

  test("a file that refuses O_DIRECT is read without it, and says so", () => {
    passes(
      "no-direct",
      `fs.writeFileSync(path, "abc");
      const file = await openFile(path, { device, direct: true });
      equal(file.transport.name, "buffered");
      match(file.transport.reason, /O_DIRECT is not used, because the file refuses it/);
      equal(String(await file.read({ into: Buffer.alloc(3) })), "abc");`,
    );
  });

  test("a forgotten file is closed", () => {
    passes(
      "",
      `fs.writeFileSync(path, "abc");
      await (async () => (await openFile(path, { device })).read({ into: Buffer.alloc(3) }))();
      await collectUntil(() => device.runtime.dependents.size === 0);`,
    );
  });
});
