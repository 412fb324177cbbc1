import fc from "fast-check";
import { expect, test } from "vitest";
import { csvTable, damagedTable, floatText, quoteSoup, runs } from "./support/arbitraries.js";
import { isSanitized, useDevice } from "./support/device.js";
import { PARSERS, readReference } from "./support/reference.js";
import { outcomeOf } from "./support/tables.js";

const shared = useDevice();

/** `shift` misaligns the text on the device, which moves every word and tile boundary. */
async function expectReferenceResult(bytes, chunkBytes, shift) {
  const { device } = shared;
  const expected = readReference(bytes);
  if (shift === null) {
    expect(await outcomeOf(bytes, { device, chunkBytes })).toEqual(expected);
    return;
  }
  const noise = Buffer.from('",\n\xff'.repeat(40), "latin1");
  using padded = await device.upload(Buffer.concat([noise.subarray(0, shift), bytes, noise]));
  using text = padded.slice(shift, shift + bytes.length);
  expect(await outcomeOf(text, { device, chunkBytes })).toEqual(expected);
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
  await fc.assert(fc.asyncProperty(files, chunkSizes, shifts, expectReferenceResult), runs(count));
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

test("random floats are correctly rounded", async () => {
  const { seed, numRuns } = runs(40_000);
  const texts = fc
    .sample(floatText, { seed, numRuns })
    .filter((text) => PARSERS.float64(text) !== undefined);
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
  const cases = fc.sample(fc.tuple(fc.bigInt(2n ** 52n, 2n ** 53n - 1n), exponents), {
    seed,
    numRuns,
  });
  const subnormal = [0n, 1n, 2n, 2n ** 52n - 1n].map((mantissa) => [mantissa, -1075]);
  const texts = [...cases, ...subnormal].flatMap(([mantissa, power]) => {
    const digits = (2n * mantissa + 1n) * (power < 0 ? 5n : 2n) ** BigInt(Math.abs(power));
    const exponent = `e${Math.min(power, 0)}`;
    return [digits, `${digits}.000000000000000000001`, `${digits - 1n}.9999999999999999999`].map(
      (text) => text + exponent,
    );
  });
  const bytes = Buffer.from(`x\n${texts.join("\n")}\n`);
  expect(readReference(bytes).columns[0].type).toBe("float64");
  await expectReferenceResult(bytes, undefined, null);
});
