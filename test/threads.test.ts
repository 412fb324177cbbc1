import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { expect, onTestFinished, test, vi } from "vitest";
import { attachDevice } from "#colfeed/index.js";
import { commandDevice, expectNothingInUse, openTestDevice } from "./support/device.js";
import { mixedCsv, scratchFile } from "./support/files.js";

const MiB = 2 ** 20;
const open = (options) => openTestDevice(options, commandDevice);
const eventually = (check) => vi.waitFor(check, { timeout: 20_000 });

/** `run(work, input)` calls `work({ device, colfeed }, input)` there. An error comes back as data. */
function attachThread(device) {
  const script = new URL("support/attached-thread.js", import.meta.url);
  const worker = new Worker(script, { workerData: device.handle() });
  onTestFinished(() => worker.terminate());
  const run = async (work, input) => {
    worker.postMessage({ source: String(work), input });
    return (await once(worker, "message"))[0].result;
  };
  return { worker, run };
}

test.each(["allocate", "allocatePinned"])(
  "a buffer from %s goes there and back",
  async (allocate) => {
    await using device = await open();
    const thread = attachThread(device);
    const buffer = device[allocate](10 * MiB);
    const { address } = buffer;
    void buffer.fill(3);
    const sent = await buffer.transfer();
    expect(() => buffer.address).toThrow("disposed");

    const { seen, ticket } = await thread.run(async ({ device }, given) => {
      const received = device.receive(given);
      const seen = (received.bytes ?? (await received.download())).at(-1);
      const part = received.slice(5, 8);
      received.dispose();
      void part.fill(4);
      return { seen, ticket: await part.transfer() };
    }, sent);
    await thread.run(({ device }) => device.dispose());

    const back = device.receive(ticket);
    expect([seen, back.address, ...(await back.download())]).toEqual([3, address + 5, 4, 4, 4]);
    for (const used of [sent, ticket])
      expect(() => device.receive(used)).toThrow("received already");
    back.dispose();
    expectNothingInUse(device);
  },
);

test("memory that comes back to a thread that kept it is one buffer again", async () => {
  await using device = await open();
  const kept = device.allocatePinned(9_000_000);
  const { bytes } = kept;
  const ticket = await kept.slice().transfer();
  expect(() => device.receive({ ...ticket, byteLength: 2 ** 30 })).toThrow("ticket was changed");
  const back = device.receive(ticket);
  const writing = device.copy(back, new Uint8Array(9_000_000).fill(7));
  using last = kept.slice(8_999_999);
  expect([(await last.download())[0], back.bytes[0], await writing]).toEqual([7, 7, undefined]);
  back.dispose();
  (await device.upload(bytes)).dispose();
});

test("threads share one pool and one limit", async () => {
  await using device = await open({ memoryLimit: 8 * MiB, pool: { initialBytes: 8 * MiB } });
  const thread = attachThread(device);
  const take = ({ device }, size) => {
    globalThis.kept = device.allocate(size);
    return device.stats().device.usedBytes;
  };
  const own = device.allocate(5 * MiB);
  expect(await thread.run(take, 4 * MiB)).toMatchObject({ name: "OutOfMemoryError" });
  own.dispose();
  expect(await thread.run(take, 6 * MiB)).toBe(6 * MiB);
  expect(() => device.allocate(3 * MiB)).toThrow("6 MiB is in use");
});

test("threads allocate, copy and read at once without meeting", async () => {
  await using device = await open();
  const path = scratchFile(mixedCsv(9000));
  const work = async ({ device, colfeed }, { mark, path }) => {
    let isRight = true;
    for (let round = 0; round < 100; round++) {
      for (let spin = 0; spin < 50; spin++) device.allocatePinned(spin * 100).dispose();
      const bytes = Buffer.alloc(round === 50 ? 9_000_000 : 1 + round * 97, mark);
      const buffer = await device.upload(bytes);
      isRight &&= bytes.equals(await buffer.download({ into: Buffer.alloc(bytes.length) }));
      buffer.dispose();
    }
    const table = await colfeed.readCsv(path, { device });
    table.dispose();
    return isRight && table.numRows;
  };
  const results = [1, 2, 3].map((mark) => attachThread(device).run(work, { mark, path }));
  expect(await Promise.all(results)).toEqual([9000, 9000, 9000]);
  expectNothingInUse(device);
});

test("all threads together keep to the budget of workers", async () => {
  await using device = await open({ threads: 2 });
  const counters = new Int32Array(new SharedArrayBuffer(8));
  const work = ({ device }, shared) => {
    const turn = async () => {
      if (Atomics.add(shared, 0, 1) >= 2) Atomics.add(shared, 1, 1);
      await new Promise((resolve) => setTimeout(resolve, 3));
      Atomics.sub(shared, 0, 1);
    };
    return Promise.all(
      Array.from({ length: 20 }, () => device.runtime.backend.workers.withTurn(turn)),
    );
  };
  const threads = [1, 2, 3].map(() => attachThread(device));
  await Promise.all(threads.map(({ run }) => run(() => 0)));
  await Promise.all([...threads.map(({ run }) => run(work, counters)), work({ device }, counters)]);
  expect([...counters]).toEqual([0, 0]);
});

test("what a terminated thread held comes back, its workers' turns included", async () => {
  await using device = await open({ threads: 1 });
  const { worker, run } = attachThread(device);
  await run(async ({ device }) => {
    await new Promise((held) => device.runtime.backend.workers.withTurn(() => new Promise(held)));
    globalThis.kept = [device.allocate(1000), device.allocatePinned(1000)];
    const churn = () => {
      for (;;) device.allocate(5000).dispose();
    };
    setImmediate(churn);
  });
  const uploading = device.upload(new Uint8Array(9_000_000));
  await worker.terminate();
  (await uploading).dispose();
  await eventually(() => expectNothingInUse(device));
});

test("the device lives until its last thread is gone", async () => {
  const device = await open();
  const handle = device.handle();
  const { worker, run } = attachThread(device);
  await run(async ({ device }) => {
    globalThis.kept = await device.upload(Uint8Array.of(5));
  });
  device.allocate(1000);
  await device.dispose();
  expect(await run(async () => [...(await globalThis.kept.download())])).toEqual([5]);
  expect(device.stats().device.count).toBe(1);

  await worker.terminate();
  await eventually(() => expect(device.stats().device.reservedBytes).toBe(0));
  await expect(attachDevice(handle)).rejects.toThrow("the device was disposed");
});

test("a buffer survives its device being disposed of while another thread attaches", async () => {
  const device = await open();
  const ticket = await (await device.upload(Uint8Array.of(5))).transfer();
  const attaching = attachDevice(device.handle());
  await device.dispose();
  await using attached = await attaching;
  expect([...(await attached.receive(ticket).download())]).toEqual([5]);
});

test("a thread that disposes of nothing ends by itself", async () => {
  await using device = await open();
  const { worker, run } = attachThread(device);
  const exit = once(worker, "exit");
  await run(async ({ device, parentPort }) => {
    await device.upload(new Uint8Array(9_000_000));
    parentPort.unref();
  });
  expect(await exit).toEqual([0]);
  await eventually(() => expectNothingInUse(device));
});
