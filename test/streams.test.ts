import { setTimeout } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { OutOfMemoryError, readCsv } from "#colfeed/index.js";
import { openTestDevice, useDevice } from "./support/device.js";
import { block, isPending } from "./support/streams.js";

const shared = useDevice();

test("calls on one stream keep their order, and other calls do not wait for them", async () => {
  await using stream = shared.device.stream();
  using held = shared.device.allocate(1);
  using free = shared.device.allocate(1);
  using gate = block(shared.device, stream);
  const waiting = held.fill(1, { stream });
  const event = stream.record();
  await free.fill(2);
  expect([await isPending(waiting), event.isDone]).toEqual([true, false]);
  gate[Symbol.dispose]();
  await event.done;
  expect([await isPending(waiting), event.isDone]).toEqual([false, true]);
});

test("an event orders two streams", async () => {
  await using first = shared.device.stream();
  await using second = shared.device.stream();
  using gate = block(shared.device, first);
  second.wait(first.record());
  const finishing = second.synchronize();
  expect(await isPending(finishing)).toBe(true);
  gate[Symbol.dispose]();
  await finishing;
});

describe("a buffer that another stream is using", () => {
  test.each([
    ["write", "download", 0, true],
    ["write", "fill", 0, true],
    ["write", "ready", 0, true],
    ["read", "fill", 0, true],
    ["read", "download", 0, false],
    ["write", "fill", 4, false],
  ])("to %s its front makes %s from byte %i wait: %s", async (mode, method, start, waits) => {
    await using stream = shared.device.stream();
    using whole = shared.device.allocate(8);
    using part = whole.slice(start);
    using gate = block(shared.device, stream, (access) => access.add(whole.span.part(0, 4), mode));
    const call = method === "fill" ? part.fill(0) : part[method]();
    if (waits) expect(await isPending(call)).toBe(true);
    else await call;
    gate[Symbol.dispose]();
    await call;
  });

  test("is read as CSV after it has been written", async () => {
    await using stream = shared.device.stream();
    const text = shared.device.allocate(4);
    using gate = block(shared.device, stream);
    const writing = shared.device.copy(text, Buffer.from("a\n7\n"), { stream });
    const reading = readCsv(text);
    const overwriting = text.fill(0);
    text.dispose();
    gate[Symbol.dispose]();
    using table = await reading;
    expect((await table.stats())[0].max).toBe(7n);
    await Promise.all([writing, overwriting]);
  });

  test("stays in order past any number of pending calls", async () => {
    using bytes = shared.device.allocate(1000);
    const calls = Array.from({ length: 1000 }, (_, at) => {
      using rest = bytes.slice(at, Math.min(at + 2, 1000));
      return rest.fill(at % 251);
    });
    expect(await bytes.download()).toEqual(Uint8Array.from(calls, (_, at) => at % 251));
    await Promise.all(calls);
  });
});

test("a failure reaches the stream's later calls and their readers, and no others", async () => {
  await using stream = shared.device.stream();
  await using follower = shared.device.stream();
  using unwritten = shared.device.allocate(1);
  const gate = block(shared.device, stream);
  void unwritten.fill(1, { stream });
  follower.wait(stream.record());
  const reading = unwritten.download();
  const rewriting = unwritten.fill(2);
  gate.fail(new Error("broken"));
  for (const call of [reading, stream.synchronize(), follower.synchronize()]) {
    await expect(call).rejects.toThrow("broken");
  }
  await rewriting;
  await expect(unwritten.fill(3, { stream })).rejects.toThrow("broken");
  expect([...(await unwritten.download())]).toEqual([2]);
});

describe("an abort", () => {
  const aborted = (call) => {
    const controller = new AbortController();
    const outcome = call({ signal: controller.signal }).catch(({ message }) => message);
    controller.abort(new Error("enough"));
    return outcome;
  };
  const blockWrites = (buffer) =>
    block(shared.device, undefined, (access) => access.add(buffer.span, "write"));

  test("ends a waiting call at once, and fails no reader unless it was a write", async () => {
    using buffer = shared.device.allocate(200);
    using gate = blockWrites(buffer);
    const calls = [aborted((options) => buffer.ready(options))];
    for (let at = 0; at < 200; at++) {
      using part = buffer.slice(at, at + 1);
      calls.push(at % 2 ? aborted((options) => part.download(options)) : part.download());
    }
    expect(await calls[0]).toBe("enough");
    gate[Symbol.dispose]();
    const outcomes = await Promise.all(calls);
    expect(outcomes.filter((outcome) => outcome === "enough")).toHaveLength(101);
    await buffer.ready();
  });

  test.each([1, 300])("of a write reaches its reader past %i batches around it", async (count) => {
    using buffer = shared.device.allocate(100 + count);
    using middle = buffer.slice(40, 44);
    using from = shared.device.allocate(1);
    using gate = blockWrites(buffer);
    const calls = [aborted((options) => middle.fill(1, options))];
    for (let at = 0; at < count; at++) {
      const offsets = at === 0 ? [0, 100] : [100 + at];
      calls.push(
        shared.device.copyBatch(offsets.map((toOffset) => ({ to: buffer, toOffset, from }))),
      );
    }
    const reading = middle.download();
    gate[Symbol.dispose]();
    await expect(reading).rejects.toThrow("enough");
    await Promise.all(calls);
  });
});

test("a disposed stream finishes its calls, and takes no more", async () => {
  const stream = shared.device.stream();
  using buffer = shared.device.allocate(1);
  const onDone = vi.fn();
  buffer.fill(1, { stream }).then(onDone);
  await stream.dispose();
  expect(onDone).toHaveBeenCalled();
  await expect(buffer.fill(1, { stream })).rejects.toThrow("the stream was disposed");
  await expect(stream.synchronize()).rejects.toThrow("the stream was disposed");
});

test("there can be more streams at work than a GPU has queues", async () => {
  using scope = new DisposableStack();
  const roundTrips = Array.from({ length: 200 }, async (_, value) => {
    const stream = shared.device.stream();
    const pinned = scope.use(shared.device.allocatePinned(1000));
    const buffer = scope.use(shared.device.allocate(1000));
    await Promise.all([
      buffer.fill(value, { stream }),
      shared.device.copy(pinned, buffer, { stream }),
    ]);
    return pinned.bytes[999];
  });
  expect(await Promise.all(roundTrips)).toEqual(roundTrips.map((_, value) => value));
});

test("memory is reused only when the device has finished with it", async () => {
  await using device = await openTestDevice({ pool: true, memoryLimit: 512 }, "late");
  using result = device.allocate(256);
  const pause = device.runtime.backend.pause();
  const [source, between] = [device.allocatePinned(256), device.allocate(256)];
  const { address } = source;
  source.bytes.fill(1);
  const calls = [device.copy(between, source), device.copy(result, between)];
  source.dispose();
  between.dispose();
  await setTimeout(5);

  using other = device.allocatePinned(256);
  other.bytes.fill(2);
  expect(() => device.allocate(256)).toThrow(OutOfMemoryError);
  pause[Symbol.dispose]();
  await Promise.all(calls);
  expect((await result.download())[255]).toBe(1);
  expect([device.allocatePinned(256).address, device.allocate(256).byteLength]).toEqual([
    address,
    256,
  ]);
});
