import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { runs } from "./support/arbitraries.js";
import { useDevice } from "./support/device.js";
import { decodeBatches, decodeStream } from "./support/row-decoder.js";
import { readerOn } from "./support/row-input.js";
import { framed, referenceRows } from "./support/row-reference.js";
import { FIXED_TYPES, sampleOf } from "./support/row-samples.js";
import { batchOf, expectSameRows, FORMATS } from "./support/rows.js";

const shared = useDevice();
const read = readerOn(shared);

describe("mutated rows agree with the reference decoder", () => {
  const type = fc.constantFrom(...FIXED_TYPES, ...Array(5).fill(["utf8", "binary"]).flat());
  const samples = fc
    .tuple(fc.array(type, { minLength: 1, maxLength: 10 }), fc.constantFrom(2, 9, 150), fc.nat())
    .map(([types, rowCount, seed]) => sampleOf(types, rowCount, { seed }));
  const changes = (minLength, maxLength) =>
    fc.array(fc.tuple(fc.noBias(fc.nat()), fc.constantFrom(1, 8, 16, 0x80, 0xff)), {
      minLength,
      maxLength,
    });
  const mutate = ({ buffer, byteOffset, byteLength }, list) => {
    const bytes = new Uint8Array(buffer, byteOffset, byteLength);
    for (const [at, bits] of list) bytes[at % byteLength] ^= bits;
  };

  async function expectOutcome(reading, { rows, badRow, columns }) {
    if (rows) return expectSameRows(await reading, rows);
    const column = expect.toBeOneOf(columns);
    await expect(reading).rejects.toMatchObject({ name: "RowError", row: badRow, column });
  }

  test.each(FORMATS)("in batches of %s", async (format) => {
    const offsetChanges = fc.oneof({ arbitrary: changes(0, 0), weight: 4 }, changes(1, 1));
    const property = async (sample, inData, inOffsets) => {
      const rows = referenceRows(format, sample);
      const batches = [rows.slice(0, 1), rows.slice(1)].map(batchOf);
      mutate(batches[1].data, inData);
      mutate(batches[1].offsets, inOffsets);
      const expected = decodeBatches(format, sample.types, batches);
      await expectOutcome(read(sample.types, { format, batches }), expected);
    };
    await fc.assert(fc.property(samples, changes(1, 6), offsetChanges, property), runs(150));
  });

  test("in a stream", async () => {
    const property = async (sample, list) => {
      const sparkStream = framed(referenceRows("unsaferow", sample));
      mutate(sparkStream, list);
      const expected = decodeStream(sample.types, sparkStream);
      await expectOutcome(read(sample.types, { sparkStream }), expected);
    };
    await fc.assert(fc.property(samples, changes(1, 6), property), runs(100));
  });
});
