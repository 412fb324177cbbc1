import { deepStrictEqual } from "node:assert";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { openDevice, UsageError } from "#colfeed/index.js";
import { anyFile, dialectSoup, longFile, mutated, runs } from "./support/arbitraries.js";
import { deviceName, useDevice } from "./support/device.js";
import { needsDetection, readReference } from "./support/reference.js";
import { ROUTES } from "./support/routes.js";
import { reportOf } from "./support/tables.js";

const shared = useDevice();

/** Shown as text, so that a failing case can be pasted into a test. */
const legible = (files) =>
  files.map((file) => ({
    ...file,
    [fc.toStringMethod]: () =>
      JSON.stringify({ latin1: file.bytes.toString("latin1"), options: file.options }),
  }));

const chunks = (min, max) => fc.option(fc.integer({ min, max }), { nil: undefined, freq: 3 });
const [tinyChunks, largeChunks] = [chunks(1, 200), chunks(2000, 40_000)];

const routes = fc.record({
  name: fc.constantFrom(...Object.keys(ROUTES)),
  shift: fc.nat(128),
  pieceSizes: fc.array(fc.integer({ min: 1, max: 500 }), { minLength: 1 }),
});

async function expectReferenceResult({ bytes, options }, chunkBytes, route) {
  fc.pre(!needsDetection(bytes, options));
  const outcome = await ROUTES[route.name](
    bytes,
    { ...options, chunkBytes, device: shared.device },
    route,
  );
  deepStrictEqual(outcome, readReference(bytes, options));
}

test.each([
  ["files of a few rows", anyFile(4), tinyChunks, 700],
  ["small files", anyFile(16), tinyChunks, 400],
  ["files of many columns", anyFile(4, 70), chunks(100, 2000), 100],
  ["files of many rows", anyFile(300), largeChunks, 40],
  ["files that change after their first rows", longFile, largeChunks, 80],
  ["mutated small files", mutated(anyFile(10)), tinyChunks, 600],
  ["mutated long files", mutated(longFile), largeChunks, 40],
  ["special characters in any order", dialectSoup, chunks(1, 30), 400],
])("%s read as the reference reads them", async (_name, files, chunkSizes, count) => {
  await fc.assert(
    fc.property(legible(files), chunkSizes, routes, expectReferenceResult),
    runs(count),
  );
});

test.each([
  ["small", anyFile(12), fc.integer({ min: 1, max: 200 }), 300],
  ["long", longFile, fc.integer({ min: 2000, max: 40_000 }), 20],
])(
  "detection in mutated %s files does not depend on the chunk size",
  async (_name, files, chunkSizes, count) => {
    const { device } = shared;
    const property = fc.property(
      legible(mutated(files)),
      chunkSizes,
      async ({ bytes }, chunkBytes) => {
        deepStrictEqual(
          await reportOf(bytes, { device, chunkBytes }),
          await reportOf(bytes, { device }),
        );
      },
    );
    await fc.assert(property, runs(count));
  },
);

test.skipIf(!deviceName.startsWith("cuda")).each([
  ["small files", anyFile(16), 300],
  ["mutated small files", mutated(anyFile(10)), 300],
  ["long files", fc.oneof(longFile, mutated(longFile)), 60],
])("the GPU says what the CPU says of %s", async (_name, files, count) => {
  await using cpu = await openDevice("cpu");
  const property = fc.property(legible(files), fc.boolean(), async (file, isDetected) => {
    const options = isDetected ? {} : file.options;
    // A mutation may take away a name that the options use, which is a wrong call on both.
    const reportOn = (device) => reportOf(file.bytes, { ...options, device }).catch(asWrongCall);
    deepStrictEqual(await reportOn(shared.device), await reportOn(cpu));
  });
  await fc.assert(property, runs(count));
});

function asWrongCall(error) {
  expect(error).toBeInstanceOf(UsageError);
  return error.message;
}
