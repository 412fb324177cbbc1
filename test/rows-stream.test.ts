import { describe, expect, test, vi } from "vitest";
import { useDevice } from "./support/device.js";
import { expectFault, hex, many, readerOn, text } from "./support/row-input.js";
import { framed, littleEndian, referenceRows } from "./support/row-reference.js";
import { expectSameRows } from "./support/rows.js";

const shared = useDevice();
const read = readerOn(shared);

describe.each([
  ["int32", [[1n], [null], [3n]]],
  ["utf8", [[text("a")], [null], [text("nine more")]]],
])("a stream of %s", (type, cells) => {
  const rows = referenceRows("unsaferow", { types: [type], rows: cells });
  const ends = [0, 1, 2, 3].map((count) => framed(rows.slice(0, count)).length);
  const readStream = (...parts) => read([type], { sparkStream: Buffer.concat(parts) });
  const endMark = hex("ffffffff");

  test("can be cut only between rows", async () => {
    for (let length = 0; length <= ends[3]; length++) {
      const reading = readStream(framed(rows).subarray(0, length));
      const whole = ends.findLastIndex((end) => end <= length);
      if (ends[whole] === length) expect(await reading).toEqual(cells.slice(0, whole));
      else await expectFault(reading, whole, undefined, "the stream ends");
    }
  });

  test("may have an end mark, as its last bytes", async () => {
    expect(await readStream(framed(rows), endMark)).toEqual(cells);
    expect(await readStream(endMark)).toEqual([]);
    await expectFault(
      readStream(framed(rows), endMark, framed(rows)),
      3,
      undefined,
      "after its end mark",
    );
  });

  test.each([0, 8, 17, -8, -(2 ** 31)])("has no row of %i bytes", (size) => {
    const reading = readStream(framed(rows), littleEndian(size, 4).reverse(), Buffer.alloc(64));
    return expectFault(reading, 3, undefined, `the stream says ${size}`);
  });
});

describe("a stream of many stretches", () => {
  const streamOf = (types, rows) => framed(referenceRows("unsaferow", { types, rows }));
  const inner = (count) => streamOf(["binary"], many(count, [text("inner")]));

  test.each([
    ["whose values are streams too", [40, 3, 900, 0]],
    ["whose rows are longer than a stretch", [9000, 1, 2500]],
  ])("%s", async (_, counts) => {
    const cells = Array(8)
      .fill(counts)
      .flat()
      .map((count) => [inner(count)]);
    expectSameRows(await read(["binary"], { sparkStream: streamOf(["binary"], cells) }), cells);
  });

  test("whose doubles look like sizes is followed once", async () => {
    const types = ["utf8", ...Array(20).fill("float64")];
    const double = (value) => Buffer.from(Float64Array.of(value).buffer).readBigUInt64LE();
    const cells = Array.from({ length: 6000 }, (_, row) => [
      text("a".repeat(row % 19)),
      ...types.slice(1).map((_, column) => double(2 + ((row * (column + 1)) % 23))),
    ]);
    using kernel = vi.spyOn(shared.device.runtime, "kernel");
    expectSameRows(await read(types, { sparkStream: streamOf(types, cells) }), cells);
    expect(kernel.mock.calls.filter(([, name]) => name === "rowsFindTrails")).toHaveLength(1);
  });

  test.each([
    ["int64", 7n],
    ["utf8", text("seven")],
  ])("of %s names a bad size wherever it is", async (type, cell) => {
    const whole = streamOf([type], many(9000, [cell]));
    const step = whole.length / 9000;
    const first = Math.ceil(65_536 / step);
    for (const row of [first - 1, first, first + 1, 8999]) {
      const sparkStream = Buffer.from(whole);
      sparkStream.writeInt32BE(12, row * step);
      await expectFault(read([type], { sparkStream }), row, undefined, "the stream says 12");
    }
  });
});

test("a bad value comes before a stream's bad end", () => {
  const rows = referenceRows("unsaferow", { types: ["int16"], rows: [[1n], [256n], [1n]] });
  const sparkStream = framed(rows).subarray(0, -1);
  return expectFault(read(["uint8"], { sparkStream }), 1, "c0", "out of the range");
});
