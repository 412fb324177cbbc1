import { deepStrictEqual } from "node:assert";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { openDevice, readCsv } from "#colfeed/index.js";
import { deviceName, isSanitized, useDevice } from "./support/device.js";
import { mixedCsv, scratchFile } from "./support/files.js";
import { readReference } from "./support/reference.js";
import { columnsOf, outcomeOf, read } from "./support/tables.js";

const shared = useDevice();
const readHere = (input, options) => read(input, { device: shared.device, ...options });

test.each([
  ["LF", "a,b\n1,x\n2,y\n"],
  ["CRLF", "a,b\r\n1,x\r\n2,y\r\n"],
  ["CR", "a,b\r1,x\r2,y\r"],
  ["mixed line ends", "a,b\r\n1,x\r2,y\n"],
  ["no last line end", "a,b\n1,x\n2,y"],
  ["a byte order mark", '\uFEFF"a",b\n1,x\n2,y\n'],
  ["blank lines", "\n \r\na,b\n\n1,x\n \t\n2,y\n\n\n"],
  ["quotes everywhere", '"a","b"\r\n"1","x"\r\n"2","y"'],
  ["spaces around names", " a ,b \n1,x\n2,y\n"],
])("a file with %s gives the clean table", async (_name, text) => {
  expect(await readHere(text)).toEqual([
    { name: "a", type: "int64", values: [1n, 2n] },
    { name: "b", type: "utf8", values: ["x", "y"] },
  ]);
});

test.each([";", "\t", "|", " "])("the delimiter can be %j", async (delimiter) => {
  const columns = await readHere(`a${delimiter}b\nx,y${delimiter}"${delimiter}"\n`, { delimiter });
  expect(columns.map(({ values }) => values)).toEqual([["x,y"], [delimiter]]);
});

test.each([
  ["a,a,a", ["a", "a_2", "a_3"]],
  ["a,a,a_2", ["a", "a_3", "a_2"]],
  [",x, ,y", ["column_1", "x", "column_3", "y"]],
  [",column_1", ["column_1_2", "column_1"]],
  ['"two\nlines",__proto__,é', ["two\nlines", "__proto__", "é"]],
])("the header %j names %j", async (header, names) => {
  expect((await readHere(header)).map(({ name }) => name)).toEqual(names);
});

test("a header alone is a table with no rows", async () => {
  using table = await readCsv(Buffer.from("a,b\n"), { device: shared.device });
  const arrow = await table.toArrow();
  expect([table.numRows, arrow.numRows, arrow.schema.names]).toEqual([0, 0, ["a", "b"]]);
});

test.each([undefined, 1, 3])(
  "in one column, blank lines between values are null (%s)",
  async (chunkBytes) => {
    const [{ values }] = await readHere("a\n\nx\n\n \ny\n\n\n", { chunkBytes });
    expect(values).toEqual(["x", null, null, "y"]);
  },
);

test("a header may be longer than the first window", async () => {
  const names = Array.from(
    { length: isSanitized ? 700 : 3000 },
    (_, i) => `${"n".repeat(100)}${i}`,
  );
  const columns = await readHere(`${names}\n${names.map((_, i) => i)}\n`);
  expect(columns).toEqual(names.map((name, i) => ({ name, type: "int64", values: [BigInt(i)] })));
});

test("a path, a URL, bytes and a device buffer give the same table", async () => {
  const { device } = shared;
  const bytes = Buffer.from(mixedCsv(deviceName === "warps" || isSanitized ? 8000 : 150_000));
  const path = scratchFile(bytes);
  using buffer = await device.upload(bytes);
  const expected = readReference(bytes);
  for (const input of [{ path }, pathToFileURL(path), bytes, buffer]) {
    const outcome = await outcomeOf(input, { device, chunkBytes: Math.floor(bytes.length / 2.5) });
    deepStrictEqual(outcome, expected); // Far quicker than toEqual at this size.
  }
});

test("several reads can share a device", async () => {
  const counts = [6000, 7000, 10, 8000];
  const reads = counts.map((rows) =>
    readHere({ path: scratchFile(mixedCsv(rows)) }, { chunkBytes: 90_000 }),
  );
  const ids = (await Promise.all(reads)).map(([id]) => id.values);
  expect(ids).toEqual(counts.map((length) => Array.from({ length }, (_, row) => BigInt(row))));
});

test("progress rises to the size of the input", async () => {
  const text = mixedCsv(200);
  const seen = [];
  await readHere(text, { chunkBytes: 1000, onProgress: (progress) => seen.push(progress) });
  const done = seen.map(({ doneBytes }) => doneBytes);
  expect(done.length).toBeGreaterThan(5);
  expect(done).toEqual(done.toSorted((a, b) => a - b));
  expect(seen.at(-1)).toEqual({ doneBytes: text.length, totalBytes: text.length });
});

test("a table's columns are Arrow buffers on the device", async () => {
  using table = await readCsv(Buffer.from("n,s\n1,ab\n,\n3,c\n"), { device: shared.device });
  const [{ validity, offsets, values }] = table.column("s").chunks;
  expect(table.column("n")).toMatchObject({ type: "int64", length: 3, nullCount: 1 });
  expect([...(await validity.download())]).toEqual([0b101]);
  expect([...new Int32Array((await offsets.download()).buffer)]).toEqual([0, 2, 2, 3]);
  expect(Buffer.from(await values.download()).toString()).toBe("abc");
  expect(() => table.column("t")).toThrow('there is no column "t"; there are: n, s');
});

test("an input or a table may be disposed of while a call is using it", async () => {
  const buffer = await shared.device.upload(Buffer.from("a\n1\n2\n"));
  const reading = readCsv(buffer);
  buffer.dispose();
  const table = await reading;
  const copying = table.toArrow();
  table.dispose();
  expect([...(await copying).getChild("a")]).toEqual([1n, 2n]);
  await expect(table.toArrow()).rejects.toThrow("the table was disposed");
});

test.skipIf(!deviceName.startsWith("cuda"))("the GPU gives what the CPU gives", async () => {
  const path = scratchFile(mixedCsv(isSanitized ? 50_000 : 200_000));
  await using cpu = await openDevice("cpu");
  using onCpu = await readCsv(path, { device: cpu });
  using onGpu = await readCsv(path, { device: shared.device });
  deepStrictEqual(await columnsOf(onGpu), await columnsOf(onCpu));
});
