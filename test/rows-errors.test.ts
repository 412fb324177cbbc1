import { describe, expect, test } from "vitest";
import { toRows, UsageError } from "#colfeed/index.js";
import { useDevice } from "./support/device.js";
import { expectFault, hex, many, readerOn, text } from "./support/row-input.js";
import { littleEndian, referenceRows } from "./support/row-reference.js";
import { batchOf, expectRoundTrip, expectSameRows, FORMATS, tableOf } from "./support/rows.js";

const shared = useDevice();
const read = readerOn(shared);
const readRows = (format, types, rows) => read(types, { format, batches: [batchOf(rows)] });

describe.each(FORMATS)("%s", (format) => {
  const rowsOf = (types, rows) => referenceRows(format, { types, rows });

  describe.each([
    ["rows of one size", ["int64", "int32"], [1n, 2n]],
    ["rows with strings", ["int64", "utf8"], [1n, text("abc")]],
  ])("%s", (_, types, cells) => {
    const rows = rowsOf(types, many(300, cells));
    const size = rows[0].length;
    const afterGoodBatch = (batch) => read(types, { format, batches: [batchOf(rows), batch] });

    test.each([
      ["do not start at 0", 0, 8, 0, "offsets"],
      ["start below 0", 0, -8, 0, "offsets"],
      ["go backwards", 200, 0, 199, "offsets"],
      ["are negative", 200, -8, 199, "offsets"],
      ["are far past the data", 200, 2 ** 31 - 8, 199, "offsets"],
      ["end past the data", 300, 300 * size + 8, 299, "offsets"],
      ["are not aligned", 200, 200 * size + 4, 199, "wrong size"],
      ["make an empty row", 200, 199 * size, 199, "wrong size"],
      ["make a short row", 200, 199 * size + 8, 199, "wrong size"],
    ])("offsets that %s", (_, index, value, row, problem) => {
      const batch = batchOf(rows);
      batch.offsets[index] = value;
      return expectFault(afterGoodBatch(batch), 300 + row, undefined, problem);
    });

    test.each([
      [1, 599, "the batch's bytes go on"],
      [size, 599, "the batch's bytes go on"],
      [-1, 599, "leave the batch's bytes"],
      [-300 * size, 300, "leave the batch's bytes"],
    ])("data that is %i bytes longer", (extra, row, problem) => {
      const { offsets, data } = batchOf(rows);
      const batch = { offsets, data: Buffer.concat([data], data.length + extra) };
      return expectFault(afterGoodBatch(batch), row, undefined, problem);
    });
  });

  test("without strings, a longer row has the wrong size", () => {
    const rows = rowsOf(["int32"], many(3, [1n]));
    const problem = `a row of this schema has ${rows[1].length} bytes`;
    rows[1] = Buffer.concat([rows[1], Buffer.alloc(8)]);
    return expectFault(readRows(format, ["int32"], rows), 1, undefined, problem);
  });

  describe("a string", () => {
    const types = ["int64", "utf8"];
    const [fixedBytes, size] = format === "jcudf" ? [17, 24] : [24, 32];
    const [offsetAt, lengthAt] = format === "jcudf" ? [8, 12] : [20, 16];
    const readWith = (offset, length, cell = text("abc")) => {
      const rows = rowsOf(types, many(3, [1n, cell]));
      rows[1].writeUInt32LE(offset, offsetAt);
      rows[1].writeUInt32LE(length, lengthAt);
      return readRows(format, types, rows);
    };

    test.each([
      ["ends in the next row", fixedBytes, size - fixedBytes + 1],
      ["starts in the next row", size, 1],
      ["is empty and past its row", size + 1, 0],
      ["starts in the fixed part", fixedBytes - 1, 2],
      ["has a negative length", fixedBytes, 2 ** 32 - 1],
      ["has a negative offset", 2 ** 32 - 8, 3],
      ["ends in its row after 32 bits overflow", 2 ** 31 + fixedBytes, 2 ** 31 + 1],
    ])("that %s", (_, offset, length) =>
      expectFault(readWith(offset, length), 1, "c1", "outside the row's variable part"),
    );

    test("may lie anywhere in the variable part, and a null's slot is ignored", async () => {
      expect((await readWith(fixedBytes + 1, 2))[1]).toEqual([1n, text("bc")]);
      expect((await readWith(size, 0))[1]).toEqual([1n, text("")]);
      expect((await readWith(0, 0))[1]).toEqual([1n, text("")]);
      expect((await readWith(2 ** 32 - 1, 2 ** 31, null))[1]).toEqual([1n, null]);
    });
  });

  test.each([
    ["a stray byte", [hex("61ff")]],
    ["an overlong form", [hex("c080")]],
    ["a surrogate", [hex("eda080")]],
    ["a stray byte in a long string", [Buffer.concat([text("é".repeat(40_000)), hex("80")])]],
    ["a character split over two rows", [hex("61c3"), hex("a961")]],
  ])("%s is not UTF-8, but is binary", async (_, values) => {
    const cells = [...Array(140).fill(text("é")), ...values].map((value) => [text("é"), value]);
    const rows = rowsOf(["utf8", "utf8"], cells);
    const input = { format, batches: [batchOf(rows.slice(0, 7)), batchOf(rows.slice(7))] };
    await expectFault(read(["utf8", "utf8"], input), 140, "c1", "not valid UTF-8");
    expectSameRows(await read(["utf8", "binary"], input), cells);
  });

  test.each([5, 45, 300, 1100])(
    "one stray byte among ASCII strings of %i bytes",
    async (length) => {
      for (const [row, at] of [
        [0, 0],
        [31, length >> 1],
        [127, length - 1],
        [128, 0],
        [130, length - 1],
      ]) {
        const cells = Array.from({ length: 131 }, () => [Buffer.alloc(length, "a")]);
        cells[row][0][at] = 0x80;
        const input = { format, batches: [batchOf(rowsOf(["utf8"], cells))] };
        await expectFault(read(["utf8"], input), row, "c0", "not valid UTF-8");
      }
    },
  );

  test("the first bad row is named, whatever is wrong with later ones", async () => {
    const types = ["decimal32(2,0)", "utf8"];
    const cells = many(400, [1n, text("a")]);
    const readAll = () => {
      const rows = rowsOf(types, cells).with(390, Buffer.alloc(8));
      return read(types, { format, batches: [rows.slice(0, 9), rows.slice(9)].map(batchOf) });
    };
    await expectFault(readAll(), 390, undefined, "wrong size");
    cells[200][0] = cells[300][0] = 100n;
    await expectFault(readAll(), 200, "c0", "digits");
    cells[20][1] = cells[100][1] = hex("ff");
    await expectFault(readAll(), 20, "c1", "UTF-8");
  });

  describe.each(["decimal32(9,2)", "decimal64(3,0)", "decimal128(18,0)", "decimal128(38,5)"])(
    "%s",
    (type) => {
      const digits = Number(/\((\d+)/.exec(type)[1]);
      const bound = 10n ** BigInt(digits);
      test.each([bound, -bound])("does not hold %s, either way", async (value) => {
        const sample = { types: [type], rows: [[bound - 1n], [1n - bound], [null], [value]] };
        const fault = [3, "c0", `more than ${digits} digits`];
        await expectFault(readRows(format, [type], referenceRows(format, sample)), ...fault);
        using table = await tableOf(shared.device, sample, [2]);
        await expectFault(toRows(table, { format }), ...fault);
      });
    },
  );

  test("padding and null slots may hold anything, and any byte but 0 is true", async () => {
    const types = ["bool", "uint16", "decimal128(38,0)", "timestamp[s]", "utf8", "bool"];
    const cells = [1n, 7n, null, null, null, 0n];
    const row = Buffer.alloc(rowsOf(types, [cells])[0].length, 0xa4);
    const parts =
      format === "jcudf" ? { 2: "0700", 48: "00e3" } : { 0: "dc", 16: "07000000", 48: "00" };
    for (const [at, bytes] of Object.entries(parts)) row.set(hex(bytes), Number(at));
    expect(await readRows(format, types, [row, row])).toEqual([cells, cells]);
  });

  test.each([
    ["go backwards", 1],
    ["pass the values", 1000],
    ["are negative", -1],
  ])("toRows refuses a table whose offsets now %s", async (_, value) => {
    for (const strings of [1, 40]) {
      using table = await tableOf(shared.device, {
        types: ["int8", ...Array(strings).fill("utf8")],
        rows: many(110, [1n, ...Array(strings).fill(text("a"))]),
      });
      using offset = table.column(strings).chunks[0].offsets.slice(400, 404);
      await offset.fill(Int32Array.of(value));
      const call = toRows(table, { format });
      await expectFault(call, 99, `c${strings}`, "its offsets go backwards or leave");
    }
  });

  test("a row that is longer than a batch", async () => {
    const rows = [...many(32, [text("")]), [text("a".repeat(600))]];
    using table = await tableOf(shared.device, { types: ["utf8"], rows });
    await expectFault(toRows(table, { format, batchBytes: 512 }), 32, undefined, "it does not fit");
  });
});

test("JCUDF cannot cut a batch of fewer than 32 rows", async () => {
  const rows = [...many(32, [text("")]), ...many(40, [text("a".repeat(20))])];
  using table = await tableOf(shared.device, { types: ["utf8"], rows });
  const call = toRows(table, { format: "jcudf", batchBytes: 32 * 32 - 1 });
  await expectFault(call, 32, undefined, "JCUDF cuts after 32 rows");
});

describe("UnsafeRow's wide decimal", () => {
  const readDecimal = (bytes, length = bytes.length, offset = 24) => {
    const slots = [littleEndian(0, 8), littleEndian(length, 4), littleEndian(offset, 4)];
    const row = Buffer.concat([...slots, littleEndian(0, 8), bytes], 48);
    return readRows("unsaferow", ["decimal128(38,0)", "utf8"], [row]);
  };

  test.each([
    [0, 24, "1 to 16 bytes"],
    [17, 24, "1 to 16 bytes"],
    [1, 25, "multiple of 8"],
    [16, 40, "outside the row"],
    [8, 8, "outside the row"],
    [2 ** 32 - 1, 24, "outside the row"],
  ])("of %i bytes at %i", (length, offset, problem) =>
    expectFault(readDecimal(hex("01"), length, offset), 0, "c0", problem),
  );

  test("may be longer than it needs to be", async () => {
    for (let length = 2; length <= 16; length++) {
      for (const value of [129n, -129n]) {
        const [[cell]] = await readDecimal(littleEndian(value, length).reverse());
        expect(cell).toBe(value);
      }
    }
  });
});

const MOST_INT64 = 2n ** 63n - 1n;

test.each([
  ["uint8", "int16", 255n, [256n, -1n], "out of the range of uint8"],
  ["uint16", "int32", 65_535n, [65_536n, -1n], "out of the range of uint16"],
  ["uint32", "int64", 2n ** 32n - 1n, [2n ** 32n, -1n], "out of the range of uint32"],
  ["uint64", "decimal128(20,0)", 2n ** 64n - 1n, [2n ** 64n, -1n], "out of the range of uint64"],
  ["decimal32(9,0)", "int64", 5n, [2n ** 32n + 5n, -(2n ** 63n)], "more than 9 digits"],
  ["timestamp[s]", "int64", -(10n ** 6n), [1000n, -1n], "lose digits in timestamp[s]"],
  ["duration[ms]", "int64", 1000n, [1001n], "lose digits in duration[ms]"],
  ["timestamp[ns]", "int64", MOST_INT64 / 1000n, [MOST_INT64 / 1000n + 1n, -(2n ** 63n)], "range"],
])("%s does not hold every UnsafeRow %s", async (type, stored, good, bad, problem) => {
  for (const value of bad) {
    const rows = referenceRows("unsaferow", { types: [stored], rows: [[good], [value]] });
    await expectFault(readRows("unsaferow", [type], rows), 1, "c0", problem);
  }
});

test.each([
  ["timestamp[ns]", MOST_INT64 - 807n, 1n, "lose digits in Spark's microseconds"],
  ["duration[ns]", 1000n, 999n, "lose digits in Spark's microseconds"],
  ["timestamp[ms]", MOST_INT64 / 1000n, 1n, "out of the range of Spark's microseconds"],
  ["duration[s]", MOST_INT64 / 10n ** 6n, 1n, "out of the range of Spark's microseconds"],
])("Spark holds a %s of %s, and not %s more", async (type, edge, more, problem) => {
  const exact = [[edge], [null], [-edge]];
  await expectRoundTrip(shared.device, "unsaferow", { types: [type], rows: exact });
  for (const value of [edge + more, -edge - more]) {
    using table = await tableOf(shared.device, { types: [type], rows: [...exact, [value]] }, [1]);
    await expectFault(toRows(table, { format: "unsaferow" }), 3, "c0", problem);
  }
});

test.each(["decimal64(5,-2)", "decimal32(2,3)"])("only JCUDF holds %s", async (type) => {
  const sample = { types: ["int8", type], rows: [[1n, 2n]] };
  await expectRoundTrip(shared.device, "jcudf", sample);
  using table = await tableOf(shared.device, sample);
  const error = new UsageError(
    `column "c1": Spark has no ${type}: the scale must be 0 to the precision`,
  );
  await expect(toRows(table, { format: "unsaferow" })).rejects.toThrow(error);
  await expect(readRows("unsaferow", sample.types, [])).rejects.toThrow(error);
});

test.each(FORMATS)("%s rows far smaller than their schema take no memory for it", (format) => {
  const offsets = Int32Array.from({ length: 2 ** 21 + 1 }, (_, row) => 8 * row);
  const batches = [{ offsets, data: new Uint8Array(offsets.at(-1)) }];
  const reading = read(Array(10_000).fill("decimal128(38,0)"), { format, batches });
  return expectFault(reading, 0, undefined, "wrong size");
});
