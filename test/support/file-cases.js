// Random reads and writes, compared with plain ones. Plain JavaScript, so that other processes can
// run them too: those with a fake driver, a fake cuFile or faulty system calls.
import { deepStrictEqual, ok } from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { openFile } from "colfeed";
import * as fc from "fast-check";

const FILLER = 0xa5;
const kinds = fc.constantFrom("device", "pinned", "array", "shared array");

function rangeLists(size) {
  const length = fc.oneof(
    { arbitrary: fc.nat(300), weight: 8 },
    { arbitrary: fc.nat(20_000), weight: 3 },
    { arbitrary: fc.nat(size), weight: 1 },
  );
  const near = fc.oneof(fc.nat(size), fc.nat(30_000), fc.constantFrom(0, 4096, size));
  const step = fc.record({ near, length, follows: fc.nat(3) });
  return fc.array(step, { maxLength: 40, size: "max" }).map((steps) => {
    let end = 0;
    return steps.map(({ near, length, follows }) => {
      const offset = follows === 0 ? end : near;
      end = Math.min(size, offset + length);
      return { offset, length: end - offset };
    });
  });
}

const forms = fc.record({
  asArrays: fc.boolean(),
  isSpread: fc.boolean(),
  onStream: fc.boolean(),
  kind: kinds,
});

/** Gives each range its place in a buffer: one after another, or backwards with gaps. */
function laidOut(ranges, { asArrays, isSpread }) {
  let byteLength = 0;
  const starts = [];
  for (const { length } of isSpread ? ranges.toReversed() : ranges) {
    starts.push(byteLength);
    byteLength += length + (isSpread ? 3 : 0);
  }
  if (isSpread) starts.reverse();
  const arrays = {
    offsets: BigUint64Array.from(ranges, ({ offset }) => BigInt(offset)),
    lengths: Uint32Array.from(ranges, ({ length }) => length),
    bufferOffsets: isSpread ? starts : undefined,
  };
  const objects = ranges.map((range, i) =>
    isSpread ? { ...range, bufferOffset: starts[i] } : range,
  );
  return { given: asArrays ? arrays : objects, starts, byteLength };
}

/** Unaligned memory that holds the bytes. */
export async function memoryOf(device, kind, bytes) {
  const size = bytes.length + 3;
  if (kind.endsWith("array")) {
    const memory = new Uint8Array(
      new (kind === "array" ? ArrayBuffer : SharedArrayBuffer)(size),
      3,
    );
    memory.set(bytes);
    return memory;
  }
  const whole = kind === "device" ? device.allocate(size) : device.allocatePinned(size);
  const memory = whole.slice(3);
  whole.dispose();
  await device.copy(memory, bytes);
  return memory;
}

/** Disposes of the memory. */
export async function bytesOf(memory) {
  const bytes = Buffer.from(ArrayBuffer.isView(memory) ? memory : await memory.download());
  memory.dispose?.();
  return bytes;
}

/** Returns the file's transport and stats. */
export async function checkReads(device, path, options, settings, size = 700_001) {
  const contents = randomBytes(size);
  writeFileSync(path, contents);
  const file = await openFile(path, { device, ...options });
  const partOf = ({ offset, length }) => contents.subarray(offset, offset + length);

  const batched = async (ranges, form, isNew) => {
    const { given, starts, byteLength } = laidOut(ranges, form);
    const expected = Buffer.alloc(byteLength, FILLER);
    const into = isNew && !form.isSpread ? undefined : await memoryOf(device, form.kind, expected);
    const stream = form.onStream ? device.stream() : undefined;
    const { buffer, offsets } = await file.readRanges(given, { into, stream });
    for (const [index, range] of ranges.entries()) expected.set(partOf(range), starts[index]);
    deepStrictEqual([...offsets], starts);
    ok(expected.equals(await bytesOf(buffer)));
  };
  const oneByOne = async (reads, onStream) => {
    const stream = onStream ? device.stream() : undefined;
    const targets = [];
    for (const [{ length }, kind] of reads) {
      targets.push(kind ? await memoryOf(device, kind, Buffer.alloc(length, FILLER)) : undefined);
    }
    const calls = reads.map(([range], i) => file.read({ ...range, into: targets[i], stream }));
    for (const [index, result] of (await Promise.all(calls)).entries()) {
      ok(partOf(reads[index][0]).equals(await bytesOf(result)));
    }
  };
  const reads = fc
    .tuple(rangeLists(size), fc.array(fc.option(kinds), { minLength: 1 }))
    .map(([ranges, chosen]) => ranges.map((range, i) => [range, chosen[i % chosen.length]]));
  await fc.assert(fc.property(rangeLists(size), forms, fc.boolean(), batched), settings);
  await fc.assert(fc.property(reads, fc.boolean(), oneByOne), settings);
  await file.dispose();
  return { transport: file.transport.name, ...file.stats() };
}

export async function checkWrites(device, path, options, settings, size = 700_001) {
  const original = randomBytes(size >> 1);
  const seen = { bytesWritten: 0, cuFileBytes: 0 };
  const property = async (candidates, form, isSingle) => {
    const ranges = [];
    for (const range of candidates) {
      const meets = ({ offset, length }) =>
        offset < range.offset + range.length && range.offset < offset + length;
      if (!ranges.some(meets)) ranges.push(range);
    }
    const { given, starts, byteLength } = laidOut(ranges, form);
    const bytes = randomBytes(byteLength);
    const from = await memoryOf(device, form.kind, bytes);
    writeFileSync(path, original);
    const file = await openFile(path, { device, mode: "r+", ...options });
    const stream = form.onStream ? device.stream() : undefined;
    const writeOne = ({ offset, length }, index) => {
      const part = (from.subarray ?? from.slice).call(from, starts[index], starts[index] + length);
      return file.write(part, { offset, stream }).finally(() => part.dispose?.());
    };
    await (isSingle
      ? Promise.all(ranges.map(writeOne))
      : file.writeRanges(from, given, { stream }));
    from.dispose?.();
    await file.dispose();

    const ends = ranges.map(({ offset, length }) => (length > 0 ? offset + length : 0));
    const expected = Buffer.alloc(Math.max(original.length, ...ends));
    expected.set(original);
    ranges.forEach(({ offset, length }, index) => {
      if (length > 0) bytes.copy(expected, offset, starts[index], starts[index] + length);
    });
    ok(expected.equals(readFileSync(path)));
    deepStrictEqual(file.size, expected.length);
    for (const name of Object.keys(seen)) seen[name] += file.stats()[name];
  };
  await fc.assert(fc.property(rangeLists(size), forms, fc.boolean(), property), settings);
  return seen;
}
