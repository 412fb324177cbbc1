import * as arrow from "apache-arrow";
import { Footer } from "apache-arrow/fb/footer";
import { Schema } from "apache-arrow/fb/schema";
import * as fc from "fast-check";
import { ByteBuffer } from "flatbuffers";
import { expect, test } from "vitest";
import { ArrowError } from "#colfeed/index.js";
import { runs } from "./support/arbitraries.js";
import { fixture, readColumns, streamWith } from "./support/arrow.js";
import { expectNothingInUse, openTestDevice, useDevice } from "./support/device.js";

const shared = useDevice();
const outcomeOf = (input, device = shared.device) =>
  readColumns(input, { device, name: "in" }).catch((error) => error);

async function expectRefusal(input, message, fields = {}) {
  const error = await outcomeOf(input);
  expect(error).toBeInstanceOf(ArrowError);
  expect(error.message).toMatch(message);
  expect({ ...error }).toMatchObject({ file: "in", ...fields });
}

const FILES = [
  "types.arrow",
  "types.arrows",
  "types-lz4.arrow",
  "types-zstd.arrows",
  "deltas.arrow",
  "replaced.arrows",
];

test.each(FILES)("%s is refused wherever it is cut", async (name) => {
  const bytes = fixture(name);
  for (let length = 0; length < bytes.length; length += length % 8 === 0 ? 3 : 5) {
    await expectRefusal(bytes.subarray(0, length), length < 8 ? /^in: / : /^in: it is cut short/);
  }
});

test.each(FILES)("%s, changed at random, gives all its rows or a one-line error", async (name) => {
  // Too little for any allocation that a false size would cause.
  await using device = await openTestDevice({ memoryLimit: 2 ** 20 });
  const original = fixture(name);
  const [{ values }] = await outcomeOf(original);
  const word = fc.oneof(
    fc.integer(),
    fc.integer({ min: -9, max: 70 }),
    fc.constantFrom(2 ** 31 - 1, -(2 ** 31), 2 ** 20),
  );
  const change = fc.tuple(fc.noBias(fc.nat(original.length - 4)), word, fc.boolean());
  const property = fc.property(
    fc.array(change, { minLength: 1, maxLength: 3 }),
    async (changes) => {
      const bytes = Buffer.from(original);
      for (const [at, value, isWord] of changes) {
        if (isWord) bytes.writeInt32LE(value, at - (at % 4));
        else bytes[at] ^= 1 << (value & 7);
      }
      const outcome = await outcomeOf(bytes, device);
      if (Array.isArray(outcome)) expect(outcome[0].values).toHaveLength(values.length);
      else if (outcome instanceof ArrowError) expect(outcome.message).toMatch(/^in: \P{Cc}+$/u);
      else throw outcome;
      expectNothingInUse(device);
    },
  );
  await fc.assert(property, runs(600));
});

/** A table of one column, whose second batch has the given parts. */
function afterTwoRows(type, good, parts) {
  const first = arrow.vectorFromArray(good, type).data[0];
  const second = arrow.makeData({
    type,
    length: 2,
    dictionary: first.dictionary && new arrow.Vector(first.dictionary.data),
    ...parts,
  });
  return new arrow.Table({ x: new arrow.Vector([first, second]) });
}

const offsets = (...values) => ({
  data: Buffer.from("abc"),
  valueOffsets: Int32Array.from(values),
});
const wide = (...values) => ({
  data: Buffer.from("abc"),
  valueOffsets: BigInt64Array.from(values),
});
const view = (...words) => ({
  views: new Uint8Array(Int32Array.of(0, 0, 0, 0, ...words).buffer),
  variadicBuffers: [Buffer.alloc(24, 0xff)],
});
const codes = (Index) => new arrow.Dictionary(new arrow.Utf8(), new Index());

test.each([
  [new arrow.Utf8(), offsets(0, 0, -1), "the offsets of row 3 go backwards"],
  [new arrow.Utf8(), offsets(0, 2, 99), "the offsets of row 3"],
  [new arrow.LargeUtf8(), wide(0n, 1n, 2n ** 32n + 2n), "the offsets of row 3"],
  [
    new arrow.Utf8(),
    { ...offsets(0, 1, 3), data: Uint8Array.of(97, 0xc3, 97) },
    "the text of row 3 is not valid UTF-8",
  ],
  [new arrow.Utf8View(), view(13, 0, 1, 0), "the view of row 3 leaves its buffer"],
  [new arrow.Utf8View(), view(13, 0, 0, 12), "the view of row 3"],
  [new arrow.Utf8View(), view(13, 0, 0, -1), "the view of row 3"],
  [new arrow.Utf8View(), view(-1, 0, 0, 1), "the view of row 3"],
  [new arrow.Utf8View(), view(13, -1, 0, 0), "the text of row 3"],
  [codes(arrow.Int8), { data: Int8Array.of(1, 2) }, "the index of row 3 is not in its dictionary"],
  [codes(arrow.Int32), { data: Int32Array.of(1, -1) }, "the index of row 3"],
])("a bad %s names its row in the whole table (%#)", async (type, parts, message) => {
  const table = afterTwoRows(type, ["a", "b"], parts);
  for (const input of [table, arrow.tableToIPC(table)]) {
    await expectRefusal(input, `in: column "x": ${message}`, { column: "x", row: 3 });
  }
});

test("the key of a null may be anything", async () => {
  const nulls = { nullCount: 1, nullBitmap: Uint8Array.of(1) };
  const indices = afterTwoRows(codes(arrow.Int8), ["a", "b"], {
    ...nulls,
    data: Int8Array.of(1, -5),
  });
  expect(await outcomeOf(indices)).toMatchObject([{ values: ["a", "b", "b", null] }]);
  const views = afterTwoRows(new arrow.Utf8View(), ["a", "b"], { ...nulls, ...view(99, 0, 7, 0) });
  expect(await outcomeOf(views)).toMatchObject([{ values: ["a", "b", "", null] }]);
});

test("a negative index is no entry of a long dictionary, and a bad entry is named", async () => {
  const entries = Array.from({ length: 256 }, String);
  const coded = (dictionary, index) =>
    new arrow.Table({
      x: arrow.makeVector(
        arrow.makeData({ type: codes(arrow.Int8), data: Int8Array.of(index), dictionary }),
      ),
    });
  const dictionary = arrow.vectorFromArray(entries, new arrow.Utf8());
  await expectRefusal(coded(dictionary, -1), "the index of row 0");
  dictionary.data[0].values[dictionary.data[0].valueOffsets[7]] = 0xff;
  await expectRefusal(coded(dictionary, 0), "the text of dictionary entry 7", { row: undefined });
});

test("a table's buffer that is too short", async () => {
  const table = afterTwoRows(new arrow.Int32(), [1, 2], { data: Int32Array.of(1) });
  await expectRefusal(
    table,
    "in the batch from row 2, the buffer of values is too short for 2 rows",
  );
});

test.each([
  [
    ({ length }) => [[length, 2n]],
    /column "x": .* it has 3 rows where the batch at byte \d+ has 2/,
  ],
  [
    ({ length, node }) => [
      [length, 4n],
      [node, 4n],
    ],
    "values is too short for 4 rows",
  ],
  [
    ({ length, node }) => [
      [length, 2n ** 40n],
      [node, 2n ** 40n],
    ],
    "one batch has 1,099,511,627,776 rows",
  ],
  [({ node }) => [[node + 8, 2n]], "has 1 null, and claims 2"],
  [({ node }) => [[node - 4, 2 ** 31 - 1]], "makes no sense"],
  [({ node }) => [[node - 4, 0]], "does not fit the schema"],
  [({ buffers }) => [[buffers + 8, 0n]], "validity is too short"],
  [({ buffers }) => [[buffers + 16, 4n]], "values is misaligned"],
  [({ buffers }) => [[buffers + 16, 2n ** 20n]], "makes no sense"],
  [({ buffers }) => [[buffers + 24, -8n]], "makes no sense"],
])("metadata that lies is refused (%#)", (change, message) =>
  expectRefusal(streamWith(change), message),
);

test("a batch of nothing but nulls cannot claim any length", async () => {
  const change = ({ length, node }) => [
    [length, 2n ** 30n],
    [node, 2n ** 30n],
  ];
  await expectRefusal(
    streamWith(change, arrow.vectorFromArray([null], new arrow.Null())),
    "rows of nothing but nulls",
  );
});

test.each([
  ["types-lz4.arrow", "LZ4", [0x04, 0x22, 0x4d, 0x18]],
  ["types-zstd.arrows", "zstd", [0x28, 0xb5, 0x2f, 0xfd]],
])("a false size of a compressed buffer in %s is refused", async (name, codec, magic) => {
  for (const size of [3n, 999n, 2n ** 40n, -2n]) {
    const bytes = Buffer.from(fixture(name));
    bytes.writeBigInt64LE(size, bytes.lastIndexOf(Buffer.from(magic)) - 8);
    await expectRefusal(
      bytes,
      new RegExp(`the ${codec} data at byte \\d+ cannot be decompressed`),
      { column: "binary_view" },
    );
  }
});

test("no rows are passed over", async () => {
  const stream = fixture("types.arrows");
  await expectRefusal(
    Buffer.concat([stream, stream]),
    `the stream ends at byte ${stream.length}, and more follows`,
  );
  for (const count of [0, 2]) {
    const file = Buffer.from(fixture("types.arrow"));
    const buffer = new ByteBuffer(file.subarray(-10 - file.readInt32LE(file.length - 10)));
    const footer = Footer.getRootAsFooter(buffer);
    buffer.writeInt32(footer.recordBatches(0).bb_pos - 4, count);
    await expectRefusal(file, "its footer leaves out the batch");
  }
});

test("big-endian data is refused", async () => {
  const { addEndianness } = Schema;
  Schema.addEndianness = (builder) => addEndianness(builder, 1);
  const bytes = arrow.tableToIPC(arrow.tableFromArrays({ x: Int32Array.of(1) }));
  Schema.addEndianness = addEndianness;
  await expectRefusal(bytes, 'column "x": it is big-endian');
});

test.each([
  ["", "it is empty"],
  ["a,b\n1,2\n", "it is not an Arrow file or stream"],
  ["PAR1\x15\x04", "it is a Parquet file"],
  ["FEA1\0\0\0\0", "it is a Feather 1 file"],
])("%j is told what it is", (text, message) => expectRefusal(Buffer.from(text), `in: ${message}`));
