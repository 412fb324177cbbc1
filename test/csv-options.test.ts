import { expect, test } from "vitest";
import { readCsv, UsageError } from "#colfeed/index.js";
import { useDevice } from "./support/device.js";
import { read, reportOf } from "./support/tables.js";

const shared = useDevice();
const report = (text, options) => reportOf(text, { device: shared.device, ...options });
const byName = ({ columns }) =>
  Object.fromEntries(columns.map(({ name, values }) => [name, values]));
const latin1 = (text) => Buffer.from(text, "latin1");

test.each([
  [{ delimiter: "whitespace" }, '  a \t b \n 1   "x y"\r\n', { a: [1n], b: ["x y"] }],
  [{ quote: "'" }, "a,b\n1,'x,''y'\n", { a: [1n], b: ["x,'y"] }],
  [{ quote: null }, 'a,b\n"x,y"\n', { a: ['"x'], b: ['y"'] }],
  [{ escape: "\\" }, 'a,b\nx\\,y\\\nz,"\\"C:\\temp\\\\"\n', { a: ["x,y\nz"], b: ['"C:\\temp\\'] }],
  [{ comment: "#" }, 'a,b\n# x,"y\n1,"\n#2"\n#\n', { a: [1n], b: ["\n#2"] }],
  [{ comment: "#", escape: "\\" }, "a\n1\n# C:\\\n2\n", { a: [1n, 2n] }],
  [{ skipSpaces: false }, "a, b\n1, x\n", { a: [1n], b: [" x"] }],
  [{ skipRows: 2 }, latin1('"open\r\n\xff\ra,b\n1,2\n'), { a: [1n], b: [2n] }],
  [{ header: false }, "a,b\nx,y\n", { column_1: ["a", "x"], column_2: ["b", "y"] }],
  [{ header: true }, "1,2\n3,4\n", { 1: [3n], 2: [4n] }],
  [{ headerRows: 2 }, "a,b\nc,d\nx,y\n", { "a c": ["x"], "b d": ["y"] }],
  [{ names: ["p", "q"] }, "a,b\n1,2\n", { p: [1n], q: [2n] }],
  [{ names: ["p", "q"] }, "a,b\nx,y\n", { p: ["a", "x"], q: ["b", "y"] }],
  [{ nullValues: ["-999", "?"] }, "a,b\n-999,?\n1,NA\n", { a: [null, 1n], b: [null, "NA"] }],
  [{ trueValues: ["1"], falseValues: ["0"] }, "a,b\n1,0\n0,2\n", { a: [true, false], b: [0n, 2n] }],
  [{ decimal: "," }, "a;b\n1,234;1.234\n", { a: [1.234], b: [1234n] }],
  [{ thousands: "," }, 'a,b\n"1,234","12,34,567"\n', { a: [1234n], b: [1234567n] }],
  [{ dateFormat: "%m/%d/%y" }, "a\n1/2/70\n", { a: [1] }],
  [
    { dateFormat: "%Y%m%d" },
    "a,b\n19700103,19700103\n19700104,5\n",
    { a: [2, 3], b: [19700103n, 5n] },
  ],
  [{ maxRows: 2 }, 'a\n1\n2\nx\n"open', { a: [1n, 2n] }],
  [{ maxRows: 0 }, "a\n1\n", { a: [] }],
  [{ badRows: "pad" }, "a,b\n1,x\n2\n", { a: [1n, 2n], b: ["x", null] }],
  [{ encoding: "windows-1252" }, latin1("\x80,b\n\x93\xe9\x94,1\n"), { "€": ["“é”"], b: [1n] }],
  [{ encoding: "utf-16le" }, Buffer.from("\uFEFFa\tb\n😀\t1\n", "utf16le"), { a: ["😀"], b: [1n] }],
  [{ types: "utf8" }, "a,b\n1,NA\n", { a: ["1"], b: ["NA"] }],
  [{ types: { a: "binary" } }, latin1("a,b\n\xff,x\n"), { a: [Uint8Array.of(255)], b: ["x"] }],
])("%j is followed", async (options, text, expected) => {
  expect(byName(await report(text, options))).toEqual(expected);
  expect(byName(await report(text, { ...options, chunkBytes: 2 }))).toEqual(expected);
});

test("skipped rows are counted, and the first is shown", async () => {
  const { columns, skippedRows, notes } = await report("a,b\n1,2\n3\n4,5\n6,7,8\n", {
    badRows: "skip",
  });
  expect([columns[0].values, skippedRows]).toEqual([[1n, 4n], 2]);
  expect(notes).toEqual([expect.stringMatching(/line 3: skipped 2 rows .*: 3$/)]);
});

test("the columns to keep come in the order asked for, and the others take no memory", async () => {
  const { device } = shared;
  const text = Buffer.from(`a,b,c\n${`1,${"x".repeat(500)},2.5\n`.repeat(200)}`);
  using table = await readCsv(text, { device, columns: ["c", 0] });
  expect(table.schema).toEqual([
    { name: "c", type: "float64" },
    { name: "a", type: "int64" },
  ]);
  expect(device.stats().device.usedBytes).toBeLessThan(text.length / 10);
});

test("a column that is left out still shows the decimal comma", async () => {
  expect(byName(await report("a;b\n1.234;2,5\n", { columns: ["a"] }))).toEqual({ a: [1234n] });
});

test("a row limit stops the reading", async () => {
  const endless = async function* () {
    yield "n\n";
    for (;;) yield "7\n".repeat(1000);
  };
  const [{ values }] = await read(endless(), { device: shared.device, maxRows: 3 });
  expect(values).toEqual([7n, 7n, 7n]);
});

test.each([
  ["int8", ["-128", "007", "1.0", "1e2"], [-128, 7, 1, 100]],
  ["uint16", ["65535", "-0"], [65535, 0]],
  ["float32", ["0.1", "16777217.0000000001"], [Math.fround(0.1), 16777218]],
  ["decimal(5,2)", ["-999.99", "1.500", "NA"], [-99999n, 150n, null]],
  ["decimal(38,0)", ["9".repeat(38)], [10n ** 38n - 1n]],
  ["date32", ["1970-01-02 00:00:00", "13/01/1970"], [1, 12]],
  ["timestamp[ms,UTC]", ["1970-01-01T01:00:00.5+01:00", "1970-01-01"], [500n, 0n]],
  ["duration[s]", ["01:00:01", "1 day"], [3601n, 86400n]],
])("the type %s takes %j", async (type, fields, values) => {
  expect(byName(await report(`x\n${fields.join("\n")}\n`, { types: { x: type } })).x).toEqual(
    values,
  );
});

test.each([
  ["int8", "128", ""],
  ["uint8", "-1", ""],
  ["int32", "2.75", ""],
  ["float32", "1e39", ""],
  ["decimal128(5,2)", "1000", ""],
  ["decimal128(5,2)", "0.125", ""],
  ["bool", "yes", ""],
  ["date32", "2024-03-15 10:00", ""],
  ["timestamp[s]", "2024-03-15 10:00:00.5", ""],
  ["timestamp[ns]", "2500-01-01", ""],
  ["timestamp[s]", "2024-03-15 10:00Z", ", as it has a zone"],
  ["date32", "01/02/2024", " as the first rows spell it; give the dateFormat option"],
  ["float64", "1,234", " as the first rows spell it; give the decimal option"],
])("the type %s refuses %s, before a later fault", async (type, field, why) => {
  const { error } = await report(`n;x\n"1\n";\n2;${field}\n3\n`, {
    delimiter: ";",
    types: { x: type },
  });
  expect(error).toBe(
    `<bytes>: line 4: column 2 (x): the value does not fit ${type}${why}: ${field}`,
  );
});

test.each([
  [{ columns: ["c"] }, 'there is no column "c"; there are: a, b'],
  [{ types: { c: "int8" } }, 'there is no column "c"'],
  [{ columns: ["a", 0] }, "both by name and by position"],
  [{ names: ["x"] }, "1 name for 2 columns"],
  [{ names: ["x", "x"] }, 'names has "x" twice'],
  [{ types: { a: "integer" } }, 'column "a": unknown type "integer"'],
  [{ types: ["int8"] }, "types takes a type"],
  [{ quote: ",", delimiter: "," }, "no other meaning"],
  [{ comment: "//" }, "one ASCII character"],
  [{ decimal: ",", thousands: "," }, "must differ"],
  [{ dateFormat: "DD/MM/YYYY" }, "needs a year, a month and a day"],
  [{ dateFormat: "%d/%m/%Y %I:%M" }, "needs %I and %p"],
  [{ nullValues: "NA" }, "an array of strings"],
  [{ trueValues: ["y"], falseValues: ["y"] }, "is in trueValues and in falseValues"],
  [{ encoding: "klingon" }, "unknown encoding"],
  [{ header: 0 }, "header must be true or false"],
  [{ badRows: "warn" }, "badRows must be"],
  [{ maxRows: -1 }, "maxRows must be"],
])("%j is a wrong call", async (options, message) => {
  const error = await report("a,b\n1,2\n", options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(message);
});
