// Misuse gives a named error or a clean exit: no crash, no hang and no promise left pending.
import { describe, expect, test } from "vitest";
import {
  attachDevice,
  compileKernels,
  readCsv,
  tableFromBuffers,
  UsageError,
} from "#colfeed/index.js";
import { isSanitized, openTestDevice, useDevice } from "./support/device.js";
import { runScript } from "./support/script.js";

const shared = useDevice();
const SOURCE = "KERNEL(1) touch(u8* bytes) { bytes[0] = 1; }";

const USES = {
  address: (buffer) => buffer.address,
  slice: (buffer) => buffer.slice(),
  fill: (buffer) => buffer.fill(0),
  download: (buffer) => buffer.download(),
  "download into": (buffer) => buffer.download({ into: new Uint8Array(8) }),
  ready: (buffer) => buffer.ready(),
  transfer: (buffer) => buffer.transfer(),
  readCsv: (buffer) => readCsv(buffer),
  upload: (buffer, device) => device.upload(buffer),
  copy: (buffer, device) => device.copy(buffer, new Uint8Array(1)),
  copyBatch: (buffer, device) => device.copyBatch([{ to: buffer, from: new Uint8Array(1) }]),
};
const attempt = async (use, ...args) => use(...args);

describe.each(["allocate", "allocatePinned"])("a buffer from %s", (allocate) => {
  test.each(Object.keys(USES))("refuses %s once it is disposed of", async (use) => {
    const buffer = shared.device[allocate](8);
    buffer.dispose();
    buffer.dispose();
    const error = await attempt(USES[use], buffer, shared.device).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch("the buffer was disposed");
  });

  test("refuses everything once its device is disposed of", async () => {
    const device = await openTestDevice();
    const buffer = device[allocate](8);
    await Promise.all([device.dispose(), device.dispose()]);
    for (const use of [...Object.values(USES), () => device[allocate](1), () => device.stream()]) {
      await expect(attempt(use, buffer, device)).rejects.toThrow("the device was disposed");
    }
    buffer.dispose();
    expect(device.stats()).toMatchObject({ device: { reservedBytes: 0 }, pinned: { count: 0 } });
  });

  test.each([[-1], [9], [3, 2], [0, 9], [0.5], [Number.NaN], ["1"]])(
    "has no slice(%o, %o)",
    (...range) => {
      using buffer = shared.device[allocate](8);
      expect(() => buffer.slice(...range)).toThrow(UsageError);
    },
  );

  test("lives on in a slice, and a second dispose does not end that", async () => {
    const buffer = shared.device[allocate](4);
    await shared.device.copy(buffer, Uint8Array.of(1, 2, 3, 4));
    using slice = buffer.slice(1, 3);
    buffer.dispose();
    buffer.dispose();
    using neighbour = shared.device[allocate](4);
    await neighbour.fill(0);
    expect([...(await slice.download())]).toEqual([2, 3]);
  });
});

test.each([
  ["byteLength must be", (device) => device.allocate(-1)],
  ["byteLength must be", (device) => device.allocatePinned("8")],
  ["typed array's class", (device) => device.mirror(3)],
  ["expected a buffer or a typed array", (device) => device.upload([1, 2])],
  ["cannot copy 9 bytes into 8", (device, eight) => device.copy(eight, new Uint8Array(9))],
  ["cannot copy 8 bytes into 7", (_, eight) => eight.download({ into: new Uint8Array(7) })],
  ["overlap", (device, eight) => device.copy(eight, eight)],
  ["both sides are ordinary", (device) => device.copy(new Uint8Array(1), new Uint8Array(1))],
  ["from 0 to 255, not 1.5", (_, eight) => eight.fill(1.5)],
  ["has 3 bytes", (_, eight) => eight.fill(new Uint8Array(3))],
  ["has 0 bytes", (_, eight) => eight.fill(new Uint8Array(0))],
  ['unknown option "to"', (_, eight) => eight.download({ to: new Uint8Array(8) })],
  ["takes an AbortSignal", (_, eight) => eight.fill(0, { signal: true })],
  ["device.stream() returns", (_, eight) => eight.fill(0, { stream: 0 })],
  ["record() returns", (device) => device.stream().wait(Promise.resolve())],
  [
    "device.handle() returns",
    (device) => attachDevice(JSON.parse(JSON.stringify(device.handle()))),
  ],
  ["local file URL", (device) => readCsv(new URL("file://host/a.csv"), { device })],
  ["transfer() resolves to", (device) => device.receive({})],
  ["needs a device that was opened with debugLeaks", (device) => device.leaks()],
])("a wrong call is named: %s", async (message, use) => {
  using eight = shared.device.allocate(8);
  const error = await attempt(use, shared.device, eight).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(message);
});

test("a pinned buffer's typed array must be aligned, and is refused once it is stale", async () => {
  const pinned = shared.device.allocatePinned(12);
  const { bytes } = pinned;
  expect(() => pinned.as(Float64Array)).toThrow("multiples of 8 bytes");
  pinned.dispose();
  expect(() => pinned.bytes).toThrow("the buffer was disposed");
  await expect(shared.device.upload(bytes)).rejects.toThrow("pinned memory that was disposed");
});

test("nothing of one device works on another", async () => {
  await using other = await openTestDevice();
  const { device } = shared;
  using own = device.allocate(8);
  const [foreign, pinned] = [other.allocate(8), other.allocatePinned(8)];
  const { touch } = await compileKernels(SOURCE, ["touch"], { device });
  const ticket = await foreign.slice().transfer();
  const column = (name, values) => ({ name, type: "int64", values });
  for (const use of [
    () => device.copy(own, foreign),
    () => device.copy(own, pinned.bytes),
    () => device.copyBatch([{ to: foreign, from: own }]),
    () => own.download({ into: pinned }),
    () => own.fill(0, { stream: other.stream() }),
    () => device.stream().wait(other.stream().record()),
    () => device.receive(ticket),
    () => touch.launch([foreign], { blocks: 1 }),
    () => readCsv(foreign, { device }),
    () => tableFromBuffers([column("a", own), column("b", foreign)]),
  ]) {
    await expect(attempt(use)).rejects.toThrow("belongs to another device");
  }
});

test("disposing of a device with work in flight settles every call", async () => {
  const device = await openTestDevice();
  const bytes = new Uint8Array(2 ** 25);
  const stream = device.stream();
  const calls = [undefined, stream].flatMap((stream) => {
    const buffer = device.allocate(bytes.length);
    return [
      buffer.fill(1, { stream }),
      device.copy(buffer, bytes, { stream }),
      buffer.download({ stream }),
      buffer.download({ into: bytes, stream }),
    ];
  });
  const outcomes = Promise.allSettled([...calls, stream.synchronize()]);
  await device.dispose();
  const reasons = (await outcomes).map(({ reason }) => reason?.message).filter(Boolean);
  expect(new Set(reasons)).toEqual(new Set(["the device was disposed"]));
  expect(device.stats()).toMatchObject({
    device: { reservedBytes: 0 },
    pinned: { reservedBytes: 0 },
  });
});

describe.skipIf(isSanitized)("a whole program", () => {
  test("finishes the work that it left in flight, and ends with live buffers", () => {
    const result = runScript(`const device = await openDevice(name);
      const buffer = device.allocate(2 ** 25);
      buffer.fill(3, { stream: device.stream() });
      buffer.download({ into: new Uint8Array(2 ** 25) }).then((bytes) => console.log(bytes.at(-1)));`);
    expect(result).toEqual({ status: 0, stdout: "3\n", stderr: "" });
  });

  test("can exit while a worker declares foreign functions", () => {
    const worker = `import("#colfeed/device/koffi.js").then(({ koffi }) => {
      require("node:worker_threads").parentPort.postMessage("started");
      for (;;) koffi.load(null).func("int getpid()");
    })`;
    const result = runScript(`const { Worker } = await import("node:worker_threads");
      const worker = new Worker(${JSON.stringify(worker)}, { eval: true, execArgv: [] });
      worker.on("message", () => setTimeout(5).then(() => process.exit(7)));`);
    expect(result).toEqual({ status: 7, stdout: "", stderr: "" });
  });

  test("can exit in the middle of copies", () => {
    const result = runScript(`const device = await openDevice(name);
      const [up, down] = [0, 1].map(() => new Uint8Array(2 ** 28));
      device.upload(up);
      const buffer = device.allocate(2 ** 28);
      buffer.fill(1);
      buffer.download({ into: down });
      while (down[0] === 0) await new Promise(setImmediate);
      process.exit(7);`);
    expect(result).toEqual({ status: 7, stdout: "", stderr: "" });
  });

  test("survives writing to a pinned array whose device is gone", () => {
    const result = runScript(`const device = await openDevice(name);
      const { bytes } = device.allocatePinned(2 ** 24);
      await device.dispose();
      gc();
      await setTimeout(5);
      console.log(bytes.fill(4).at(-1));`);
    expect(result).toEqual({ status: 0, stdout: "4\n", stderr: "" });
  });

  test("survives a byte stream taking a pinned array's memory", () => {
    const result = runScript(`const device = await openDevice(name);
      const [taken, neighbour] = [device.allocatePinned(8), device.allocatePinned(8)];
      const stream = new ReadableStream({ type: "bytes", start: (queue) => queue.enqueue(taken.bytes) });
      const { value } = await stream.getReader().read();
      console.log(neighbour.bytes.length);
      await device.dispose();
      for (let round = 0; round < 5; round++) await collectUntil(() => true);
      console.log(value.fill(4).at(-1));`);
    expect(result).toEqual({ status: 0, stdout: "8\n4\n", stderr: "" });
  });

  test("gets forgotten mirrors back while it keeps another", () => {
    const result = runScript(`const device = await openDevice(name);
      globalThis.kept = device.mirror(Uint8Array, 1);
      for (let round = 0; round < 100; round++) device.mirror(Uint8Array, 1);
      await collectUntil(() => device.stats().pinned.count === 1);
      console.log(...(await kept.download()));`);
    expect(result).toEqual({ status: 0, stdout: "0\n", stderr: "" });
  });

  test("gets forgotten buffers and tables back, but not pinned memory that it still views", () => {
    const result = runScript(`const device = await openDevice(name);
      const counts = () => [device.stats().device.count, device.stats().pinned.count].join();
      let view = await (async () => {
        await device.allocate(1000).slice(1).fill(1);
        await readCsv(Buffer.from("a,b\\n1,x\\n"), { device });
        device.allocatePinned(1000);
        return device.allocatePinned(1000).bytes.fill(9).subarray(5);
      })();
      await collectUntil(() => counts() === "0,1");
      for (let round = 0; round < 5; round++) await collectUntil(() => true);
      console.log(counts(), view[0]);
      view = undefined;
      await collectUntil(() => counts() === "0,0");`);
    expect(result).toEqual({ status: 0, stdout: "0,1 9\n", stderr: "" });
  });

  test("hears of leaks, and of where they were allocated", () => {
    const { status, stdout } = runScript(`const heard = [];
      const options = { debugLeaks: true, onWarning: (text) => console.log(text, heard.push(text)) };
      const [device, unclosed] = [await openDevice(name, options), await openDevice(name, options)];
      function forgets() { device.allocate(2048); }
      function keeps() { return [1, 2].map(() => device.allocatePinned(1024)); }
      async function reads() { return await readCsv(Buffer.from("a\\n1\\n"), { device: unclosed }); }
      globalThis.kept = [await reads()];
      forgets();
      device.allocate(1).dispose();
      kept.push(keeps());
      console.log(device.leaks().map(({ memory, byteLength }) => memory + byteLength).join());
      await collectUntil(() => heard.length > 0);
      await device.dispose();`);
    expect(status).toBe(0);
    const reports = [
      "^device2048,pinned1024,pinned1024\n",
      "1 allocation \\(2 KiB\\) of device memory not disposed of before garbage collection, from:\n +at forgets ",
      "2 allocations \\(2 KiB\\) of pinned memory not disposed of before the device was, from:.*at keeps ",
      "of device memory not disposed of before the program ended, from:\n +at reads ",
    ];
    expect(stdout).toMatch(RegExp(reports.join(".*"), "s"));
  });
});

test.skipIf(isSanitized)("a forgotten read of a long stream closes its temporary file", () => {
  const result = runScript(
    `import { readdirSync, readlinkSync } from "node:fs";
    const isSpool = (fd) => { try { return readlinkSync("/proc/self/fd/" + fd).includes(".colfeed-"); } catch {} };
    const spools = () => readdirSync("/proc/self/fd").filter(isSpool).length;
    async function* text() { for (let i = 0; i < 20; i++) yield Buffer.alloc(6e6, "1,xyz\\n"); }
    await (async () => {
      const device = await openDevice(name);
      const batches = colfeed.readCsvBatches(text(), { device, skipRows: 4e6 });
      (await batches.next()).value.dispose();
      console.log(spools());
    })();
    await collectUntil(() => spools() === 0);`,
    { device: "cpu" },
  );
  expect(result).toMatchObject({ status: 0, stdout: "1\n", stderr: "" });
});

test.skipIf(isSanitized)("a pinned buffer may pass 4 GiB", async () => {
  await using device = await openTestDevice({ pinnedLimit: 2 ** 33 });
  using pinned = device.allocatePinned(2 ** 32 + 8);
  using end = pinned.slice(2 ** 32);
  await end.fill(7);
  expect(pinned.bytes[2 ** 32 + 7]).toBe(7);
});
