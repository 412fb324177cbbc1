import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  besideHalfway,
  csvTable,
  damagedTable,
  float32Halfway,
  floatText,
  PLAIN_DIALECT,
  quoteSoup,
  runs,
} from "./support/arbitraries.js";
import { isSanitized, useDevice } from "./support/device.js";
import { needsDetection, readReference } from "./support/reference.js";
import { ROUTES } from "./support/routes.js";

const shared = useDevice();

/** With a `shift`, the text is read from a misaligned device buffer. */
async function expectReferenceResult(bytes, chunkBytes, shift, more = {}) {
  const options = { ...PLAIN_DIALECT, ...more };
  const route = shift === null ? ROUTES.bytes : ROUTES.buffer;
  const outcome = await route(bytes, { ...options, chunkBytes, device: shared.device }, { shift });
  expect(outcome).toEqual(readReference(bytes, options));
}

const shifts = fc.option(fc.nat(128), { freq: 2 });
const chunks = (min, max) => fc.option(fc.integer({ min, max }), { nil: undefined });

test.each([
  ["small tables in tiny chunks", csvTable(12), chunks(1, 80), 300],
  ["long tables", csvTable(400), chunks(300, 20_000), 100],
  ["damaged small tables", damagedTable(12), chunks(1, 80), 300],
  ["damaged long tables", damagedTable(300), chunks(300, 20_000), 60],
  ["quotes in any order", quoteSoup, chunks(1, 20), 600],
])("%s read as the reference reads them", async (_name, files, chunkSizes, count) => {
  const known = files.filter((bytes) => !needsDetection(bytes, PLAIN_DIALECT));
  const check = (bytes, chunkBytes, shift) => expectReferenceResult(bytes, chunkBytes, shift);
  await fc.assert(fc.property(known, chunkSizes, shifts, check), runs(count));
});

const CONSTRUCTS = '"a""b",3" pipe\r\n"x\r\ny","Yes" he\r"",😀é€\n\n"""",""""""\r\n-1.5e3,x"\n';
const step = isSanitized ? 13 : 1;

test("every construct can lie across a chunk boundary", async () => {
  const bytes = Buffer.from(`a,b\n${CONSTRUCTS}`);
  for (let size = 1; size <= bytes.length; size += step) {
    await expectReferenceResult(bytes, size, null);
    await expectReferenceResult(bytes, size, 0);
  }
});

test.each([
  ["word", 64],
  ["warp tile", 2048],
  ["block tile", 16_384],
])("every construct can lie across a %s boundary", async (_name, boundary) => {
  for (let back = 0; back <= Buffer.byteLength(CONSTRUCTS); back += step) {
    const filler = "f".repeat(Math.max(0, boundary - back - 7));
    await expectReferenceResult(Buffer.from(`a,b\n${filler},1\n${CONSTRUCTS}`), undefined, 0);
  }
});

test("quotes carry their state across many spans", async () => {
  const inside = "1,2\n".repeat(30_000);
  const stray = 'x"y,z"\n'.repeat(5000);
  const text = `a,b\n"${inside}",${"q".repeat(70_000)}"\n${stray}"${'""'.repeat(40_000)}",end`;
  await expectReferenceResult(Buffer.from(text), undefined, 3);
  await expectReferenceResult(Buffer.from(text), 10_000, null);
});

/** An overflow, or a whole number that would be rounded, would make the column text. */
function isFloat(text) {
  return !/^[+-]?\d+$/.test(text) && (Number.isFinite(Number(text)) || /inf|nan/i.test(text));
}

test("random floats are correctly rounded", async () => {
  const { seed, numRuns } = runs(40_000);
  const texts = (await fc.sample(floatText, { seed, numRuns })).filter(isFloat);
  const bytes = Buffer.from(`x\n${texts.join("\n")}\n`);
  expect(readReference(bytes).columns[0].type).toBe("float64");
  await expectReferenceResult(bytes, undefined, null);
});

test("floats at and beside the halfway points are correctly rounded", async () => {
  const exponents = fc.oneof(
    fc.integer({ min: -1075, max: 969 }),
    fc.integer({ min: -8, max: 30 }),
  );
  const { seed, numRuns } = runs(1500);
  const cases = await fc.sample(fc.tuple(fc.bigInt(2n ** 52n, 2n ** 53n - 1n), exponents), {
    seed,
    numRuns,
  });
  const subnormal = [0n, 1n, 2n, 2n ** 52n - 1n].map((mantissa) => [mantissa, -1075]);
  const texts = [...cases, ...subnormal].flatMap(([mantissa, power]) =>
    besideHalfway(mantissa, power),
  );
  const bytes = Buffer.from(`x\n${texts.join("\n")}\n`);
  expect(readReference(bytes).columns[0].type).toBe("float64");
  await expectReferenceResult(bytes, undefined, null);
});

test("float32 values at and beside the halfway points are rounded only once", async () => {
  const texts = (await fc.sample(float32Halfway, runs(4000))).filter(
    (text) => Number(text) < 3.4e38,
  );
  const bytes = Buffer.from(`x\n${texts.join("\n")}\n`);
  const options = { types: "float32" };
  const [{ values }] = readReference(bytes, options).columns;
  expect(values).not.toEqual(texts.map((text) => Math.fround(Number(text))));
  await expectReferenceResult(bytes, undefined, null, options);
});
