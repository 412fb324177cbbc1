import { describe, expect, test } from "vitest";
import { CompileError, compileKernels, readCsv, UsageError } from "#colfeed/index.js";
import { root, run } from "./support/command.js";
import { commandDevice, deviceName, isSanitized, useDevice } from "./support/device.js";
import { mixedCsv, scratchFile } from "./support/files.js";
import { runScript } from "./support/script.js";

const shared = useDevice();
const compile = (source, names, name) =>
  compileKernels(source, names, { device: shared.device, name });

const SOURCE = `
#include "lanes.h"
#include <stdint.h>
struct Pair { double a, b; };

KERNEL(1) echo(bool b, int8_t i8_, uint16_t u16_, int i, unsigned u, float f, int64_t l, u64 ul,
               double d, const void* nothing, double* __restrict__ out, u64* exact) {
  double all[] = {(double)b, (double)i8_, (double)u16_, (double)i, (double)u, f, d, (double)!nothing};
  for (u32 at = 0; at < 8; at++) out[at] = all[at];
  exact[0] = l, exact[1] = ul;
}

__device__ float twice(float x) { return 2 * x; }

__global__ void plain(int count, const float* x, float* y, float* total) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  y[i] = max(sqrtf(twice(x[i])), y[i]);
  atomicAdd(total, y[i]);
}

extern "C" __global__ void pairs(Pair* pair) { pair->b = pair->a; }

KERNEL(1) columns(Column<i64> id, Column<Text> note, Column<bool> flag, Column<i32> day, i64* out,
                  u32* isSet) {
  forEachByLane(id.length, [&](u64 row) {
    out[row] = id.isValid(row) ? id[row] + note[row].length + note[row].bytes[0] + day[row] : -1;
    if (flag[row]) setBit(isSet, row);
  });
}`;
const kernels = () => compile(SOURCE, ["echo", "plain", "pairs", "columns"]);

test("arguments arrive as their parameters' types", async () => {
  const { echo } = await kernels();
  using out = shared.device.mirror(Float64Array, 8);
  using exact = shared.device.allocatePinned(16);
  const numbers = [-128, 65_535, -(2 ** 31), 2 ** 32 - 1, 0.1];
  const wide = [-(2n ** 63n), 2n ** 64n - 1n];
  const view = exact.as(BigUint64Array);
  await echo.launch([true, ...numbers, ...wide, 0.1, null, out, view], { lanes: 1 });
  expect([...(await out.download())]).toEqual([1, ...numbers.with(4, Math.fround(0.1)), 0.1, 1]);
  expect([...view]).toEqual([2n ** 63n, 2n ** 64n - 1n]);
});

test("plain CUDA runs on any device, in order with the calls around it", async () => {
  const { plain } = await kernels();
  const count = 1001;
  using x = shared.device.allocate(4 * count);
  using y = shared.device.allocate(4 * count);
  using total = shared.device.mirror(Float32Array, 1);
  const calls = await Promise.all([
    x.fill(Float32Array.of(8)),
    y.fill(0),
    plain.launch([0, x, y, total], { lanes: 0 }),
    plain.launch([count, x, y, total], { lanes: count }),
    x.fill(0),
    y.download({ into: new Float32Array(count) }),
    total.download(),
  ]);
  expect(calls.slice(-2)).toEqual([new Float32Array(count).fill(4), Float32Array.of(4 * count)]);
});

test.each([0, 1, 300])(
  "a kernel sees %i rows as one column, whatever the batches",
  async (count) => {
    const { columns } = await kernels();
    const rows = Array.from({ length: count + 1 }, (_, row) => {
      return `${row % 7 === 3 ? "" : row},${"x".repeat(1 + (row % 5))},${row % 3 === 0},1970-01-03\n`;
    });
    const text = Buffer.from(`a,b,c,d\n${rows.join("")}`);
    using whole = await readCsv(text, { device: shared.device, chunkBytes: 700 });
    const table = await whole.slice(0, count);
    using out = shared.device.mirror(BigInt64Array, count);
    using isSet = shared.device.mirror(Uint32Array, Math.ceil(count / 32));
    const inputs = [0, 1, 2, 3].map((index) => table.column(index));
    const running = columns.launch([...inputs, out, isSet], { blocks: "auto" });
    table.dispose();
    const [values, bits] = await Promise.all([out.download(), isSet.download(), running]);
    expect(
      Array.from(values, (value, row) => [Number(value), (bits[row >> 5] >>> row) & 1]),
    ).toEqual(
      Array.from(values, (_, row) => [
        row % 7 === 3 ? -1 : row + (row % 5) + 123,
        Number(row % 3 === 0),
      ]),
    );
  },
);

test("wrong arguments are named, and nothing runs", async () => {
  const { plain, pairs, columns } = await kernels();
  using buffer = shared.device.allocate(32);
  using odd = buffer.slice(4);
  using table = await readCsv(Buffer.from("n\n1.5\n"), { device: shared.device });
  const column = table.column("n");
  const grid = { blocks: 1 };
  for (const [launch, message] of [
    [() => plain.launch([1], grid), "plain takes an array of 4 arguments"],
    [
      () => plain.launch([1.5, buffer, buffer, buffer], grid),
      "argument 1 of plain: expected int32, not 1.5",
    ],
    [() => plain.launch([2 ** 31, buffer, buffer, buffer], grid), "expected int32, not 2147483648"],
    [() => plain.launch([buffer, buffer, buffer, buffer], grid), "not an instance of DeviceBuffer"],
    [() => pairs.launch([buffer.address], grid), "expected a buffer or a typed array"],
    [() => pairs.launch([new Float64Array(2)], grid), "upload it first"],
    [() => pairs.launch([odd], grid), "must start on a multiple of 8 bytes"],
    [() => pairs.launch([column], grid), "needs a parameter of the type Column<T>"],
    [() => columns.launch(Array(6).fill(column), grid), 'column of int64, and "n" is float64'],
    [() => columns.launch(Array(6).fill({ ...column, length: 9 }), grid), "a table's column"],
    [() => pairs.launch([buffer]), "either lanes or blocks"],
    [() => pairs.launch([buffer], { threads: 1 }), 'unknown option "threads"'],
    [() => pairs.launch([buffer], { blocks: 2 ** 31 }), "blocks must be"],
  ]) {
    const error = await launch().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toContain(message);
  }
});

describe("a compiler's error", () => {
  const broken = [
    "// a comment",
    '#include "lanes.h"',
    "KERNEL(1) k(int* out) {",
    "  *out = oops;",
    "}",
  ];

  test.each([
    ["LF", broken.join("\n")],
    ["CRLF and a byte order mark", `\uFEFF${broken.join("\r\n")}`],
  ])("has the user's file and line, with %s", async (_name, source) => {
    const error = await compile(source, ["k"], "mine.cu").catch((thrown) => thrown);
    expect(error).toBeInstanceOf(CompileError);
    expect(error.message).toMatch(/^mine\.cu:4: error: .*oops.*$/);
    expect(error.log).toContain("oops");
  });

  test.each([
    ["KERNEL(1) k() {}", ["missing"], /^the list of kernels:.*missing/],
    ['\n#include "mine.h"', ["k"], /^kernel\.cu:2: error: cannot include "mine.h"/],
    ["struct S { int a; }; KERNEL(1) k(int, S) {}", ["k"], /^parameter 2 of k must be a number/],
  ])("names what is wrong with %j", async (source, names, message) => {
    await expect(compile(source, names)).rejects.toThrow(message);
  });
});

test("names stay text", async () => {
  const source = "KERNEL(1) k() {}";
  expect((await compile(source, ["k"], 'a"\n#error b\\')).k.name).toBe("k");
  await expect(compile(source, ["k) int x("])).rejects.toThrow("is not the name of a kernel");
});

test.skipIf(isSanitized)("the example filters and histograms a column", () => {
  const args = [
    `${root}examples/histogram.js`,
    scratchFile(mixedCsv(20_000)),
    "share",
    "100",
    "1100",
  ];
  const { status, stdout } = run(process.execPath, args, {
    env: { COLFEED_DEVICE: commandDevice },
  });
  expect(status).toBe(0);
  expect(stdout).toMatch(/^8000 of 20000 rows kept, mean 599\.9375\n( +[\d.]+ +800 #{40}\n){10}$/);
});

test.skipIf(deviceName !== "cuda" || isSanitized)("a fault rejects all pending work", () => {
  const result = runScript(`const device = await openDevice(name);
    const source = \`KERNEL(1) spin() { for (long long end = clock64() + 2e9; clock64() < end;) {} }
      KERNEL(1) fault(int* out) { out[1ll << 40] = 1; }\`;
    const { spin, fault } = await compileKernels(source, ["spin", "fault"], { device });
    const [bad, other] = [device.allocate(8), device.allocate(2 ** 26)];
    const [stream, follower] = [device.stream(), device.stream()];
    await other.fill(0);
    const calls = [spin.launch([], { blocks: 1, stream }), other.fill(1, { stream })];
    follower.wait(stream.record());
    calls.push(follower.synchronize(), other.download(), readCsv(other));
    calls.push(fault.launch([bad], { blocks: 1 }), bad.download());
    const outcomes = await Promise.allSettled(calls);
    outcomes.push(...(await Promise.allSettled([other.fill(2), (async () => device.allocate(1))()])));
    console.log(...new Set(outcomes.map(({ reason }) => reason?.name)), device.stats().device.count);
    await device.dispose();`);
  expect(result).toEqual({ status: 0, stdout: "DeviceLostError 2\n", stderr: "" });
});
