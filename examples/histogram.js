// Keeps the values of a float column that lie in a range, and draws their histogram.
//
//   node examples/histogram.js examples/trips.csv fare 0 60
import { compileKernels, openDevice, readCsv, tableFromBuffers } from "colfeed";

const BINS = 10;
const SOURCE = `
constexpr u32 BINS = ${BINS};

// Appends the values from low up to high to "kept", in no particular order.
KERNEL(4) filter(Column<double> column, double low, double high, double* kept, u32* keptCount) {
  forEachByLane(column.length, [&](u64 row) {
    if (column.isValid(row) && column[row] >= low && column[row] < high)
      kept[atomicAdd(keptCount, 1)] = column[row];
  });
}

// Each block counts in shared memory, and then adds its counts to the result.
KERNEL(4) histogram(const double* values, const u32* count, double low, double high, u32* bins) {
  SHARED u32 own[BINS];
  for (u32 bin = laneInBlock(); bin < BINS; bin += BLOCK_SIZE) own[bin] = 0;
  syncBlock();
  forEachByLane(*count, [&](u32 index) {
    atomicAdd(&own[lesser((u32)((values[index] - low) / (high - low) * BINS), BINS - 1)], 1);
  });
  syncBlock();
  for (u32 bin = laneInBlock(); bin < BINS; bin += BLOCK_SIZE) atomicAdd(&bins[bin], own[bin]);
}
`;

const [path, name, ...range] = process.argv.slice(2);
const [low, high] = range.map(Number);
if (!(low < high)) {
  console.error("usage: node histogram.js FILE COLUMN LOW HIGH");
  process.exit(2);
}

await using device = await openDevice(process.env.COLFEED_DEVICE);
const table = await readCsv(path, { device });
const { filter, histogram } = await compileKernels(SOURCE, ["filter", "histogram"], { device });
const kept = device.allocate(8 * table.numRows);
const keptCount = device.mirror(Uint32Array, 1);
const bins = device.mirror(Uint32Array, BINS);

// The four calls need not wait for one another: the buffers that they share put them in order.
const [, , [numRows], counts] = await Promise.all([
  filter.launch([table.column(name), low, high, kept, keptCount], { blocks: "auto" }),
  histogram.launch([kept, keptCount, low, high, bins], { blocks: "auto" }),
  keptCount.download(),
  bins.download(),
]);

const result = await tableFromBuffers([{ name, type: "float64", values: kept }], { numRows });
const [{ mean }] = await result.stats();
console.log(`${numRows} of ${table.numRows} rows kept, mean ${mean}`);
counts.forEach((count, bin) => {
  const start = (low + ((high - low) * bin) / BINS).toPrecision(4);
  const bar = "#".repeat(Math.ceil((40 * count) / Math.max(1, ...counts)));
  console.log(`${start.padStart(10)} ${String(count).padStart(10)} ${bar}`.trimEnd());
});
