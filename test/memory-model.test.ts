// Random allocations, disposals and calls on several streams, none of which waits for another. Every
// byte that is read must be what running them one after another gives.
import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { compileKernels, OutOfMemoryError } from "#colfeed/index.js";
import { PinnedBuffer } from "#colfeed/memory/buffer.js";
import { runs } from "./support/arbitraries.js";
import { expectNothingInUse, openTestDevice } from "./support/device.js";

const SOURCE = `KERNEL(1) add(u8* to, const u8* from, u32 count) {
  forEachByLane(count, [&](u32 i) { to[i] += from[i] + 1; });
}`;
const ACTIONS = "device pinned array slice dispose dispose fill copy copy batch add read wait trim";

class Machine {
  /** Each has the real memory, and the bytes that it should hold. */
  live = [];
  calls = [];

  constructor(device, add) {
    Object.assign(this, { real: device, kernel: add });
    this.streams = [undefined, undefined, device.stream(), device.stream(), device.stream()];
  }

  step({ action, first, second, number, lane }) {
    const [a, b] = [first, second].map((pick) => this.live[pick % this.live.length]);
    const makes = ["device", "pinned", "array"].includes(action);
    if (makes || a) return this[action](a, b, number, { stream: this.streams[lane] });
  }

  device(_a, _b, size, options) {
    const memory = this.allocate("allocate", size);
    if (memory) this.calls.push(memory.fill(size % 256, options));
  }

  // The CPU writes at once, which would reach a copy that still read the block's former contents.
  pinned(_a, _b, size) {
    this.allocate("allocatePinned", size)?.bytes.fill(size % 256);
  }

  array(_a, _b, size) {
    const model = new Uint8Array(size).fill(size % 256);
    this.live.push({ memory: model.slice(), model, isArray: true });
  }

  slice({ memory, model, isArray }, _b, number) {
    const start = number % (model.length + 1);
    const end = start + Math.ceil((model.length - start) / (1 + (number % 3)));
    const part = isArray ? memory.subarray(start, end) : memory.slice(start, end);
    this.live.push({ memory: part, model: model.subarray(start, end), isArray });
  }

  dispose(a) {
    a.memory.dispose?.();
    this.live = this.live.filter((each) => each !== a);
  }

  fill(a, _b, number, options) {
    if (a.isArray) return;
    a.model.fill(number % 256);
    this.calls.push(a.memory.fill(number % 256, options));
  }

  copy(a, b, _number, options) {
    const [to, from] = a.model.length >= b.model.length ? [a, b] : [b, a];
    if (!canPair(to, from)) return;
    to.model.set(from.model);
    this.calls.push(this.real.copy(to.memory, from.memory, options));
  }

  batch(to, from, _number, options) {
    if (!canPair(to, from)) return;
    const byteLength = Math.min(to.model.length, from.model.length) >> 1;
    const copies = [0, byteLength].map((fromOffset) => {
      const toOffset = byteLength - fromOffset;
      to.model.set(from.model.subarray(fromOffset, fromOffset + byteLength), toOffset);
      return { to: to.memory, from: from.memory, toOffset, fromOffset, byteLength };
    });
    this.calls.push(this.real.copyBatch(copies, options));
  }

  add(to, from, _number, options) {
    if (to.isArray || from.isArray || !canPair(to, from)) return;
    const count = Math.min(to.model.length, from.model.length);
    for (let i = 0; i < count; i++) to.model[i] += from.model[i] + 1;
    this.calls.push(this.kernel.launch([to.memory, from.memory, count], { blocks: 2, ...options }));
  }

  read({ memory, model, isArray }, _b, _number, options) {
    if (isArray) return;
    const expected = Buffer.from(model);
    const check = (bytes) => expect(expected.equals(bytes), "the bytes are right").toBe(true);
    const reading = memory.download(options).then(check);
    reading.catch(() => {});
    this.calls.push(reading);
  }

  wait() {
    return setImmediate();
  }

  trim() {
    this.real.trim();
  }

  allocate(method, size) {
    try {
      const memory = this.real[method](size);
      this.live.push({ memory, model: new Uint8Array(size).fill(size % 256) });
      return memory;
    } catch (error) {
      if (!(error instanceof OutOfMemoryError)) throw error;
    }
  }

  async finish() {
    for (const each of this.live) this.read(each, undefined, 0, {});
    const arrays = this.live.filter(({ isArray }) => isArray);
    for (const each of this.live) this.dispose(each);
    const failure = (await Promise.allSettled(this.calls)).find(({ reason }) => reason);
    if (failure) throw failure.reason;
    for (const { memory, model } of arrays) expect(Buffer.compare(memory, model)).toBe(0);
  }
}

function canPair(a, b) {
  return a.model.buffer !== b.model.buffer && !(a.isArray && b.isArray);
}

const scripts = fc.array(
  fc.record({
    action: fc.constantFrom(...ACTIONS.split(" ")),
    first: fc.nat(99),
    second: fc.nat(99),
    number: fc.nat(3000),
    lane: fc.nat(4),
  }),
  { minLength: 30, maxLength: 200, size: "max" },
);

async function checkModel({ settings, name, skipped = [] }, parameters) {
  await using device = await openTestDevice(settings, name);
  const { add } = await compileKernels(SOURCE, ["add"], { device });
  const property = fc.property(scripts, async (script) => {
    const machine = new Machine(device, add);
    for (const step of script) {
      const pause = !skipped.includes(step.action) && machine.step(step);
      if (pause) await pause;
    }
    await machine.finish();
    expectNothingInUse(device);
  });
  await fc.assert(property, parameters);
}

test.each([
  ["by default", {}],
  ["with the copy engine alone", { copyKernelThreshold: 0 }],
  ["with the copy kernel", { copyKernelThreshold: 1500 }],
  ["in small slabs", { pool: { growthBytes: 4096 }, pinnedPool: { growthBytes: 4096 } }],
])("no call sees a wrong byte and nothing leaks, %s", (_name, settings) =>
  checkModel({ settings }, runs(40)),
);

// A batch needs device memory for its list, and so may fail here.
test("nor when allocations fail at a tight limit", () =>
  checkModel({ settings: { memoryLimit: 8192 }, skipped: ["batch"] }, runs(40)));

test("the model notices pinned memory that goes back while a copy of it is waiting", async () => {
  const { dispose } = PinnedBuffer.prototype;
  const freed = new WeakSet();
  vi.spyOn(PinnedBuffer.prototype, "dispose").mockImplementation(function () {
    const { owner } = this.span;
    if (freed.has(owner) || owner.allocator !== this.runtime.pools.pinned)
      return dispose.call(this);
    freed.add(owner);
    owner.allocator.release(owner); // And the reference is never dropped, so it goes back once.
  });
  onTestFinished(() => vi.restoreAllMocks());
  const options = { name: "late", settings: { pool: true }, skipped: ["slice", "trim", "array"] };
  await expect(checkModel(options, { seed: 1, endOnFailure: true })).rejects.toMatchObject({
    cause: { message: expect.stringContaining("the bytes are right") },
  });
});
