import { describe, expect, test } from "vitest";
import { useDevice } from "./support/device.js";
import { scratchFile } from "./support/files.js";
import { read } from "./support/tables.js";

const shared = useDevice();

async function columnFrom(fields, options) {
  const text = `id,x\n${fields.map((field, row) => `${row},${field}\n`).join("")}`;
  const [, { type, values }] = await read(text, { device: shared.device, ...options });
  return { type, values };
}

test.each([
  [["true", "FALSE", "tRuE"], "bool", [true, false, true]],
  [["0", "-0", "+7", "-12"], "int64", [0n, 0n, 7n, -12n]],
  [["9223372036854775807", "-9223372036854775808"], "int64", [2n ** 63n - 1n, -(2n ** 63n)]],
  [["1", "18446744073709551615"], "uint64", [1n, 2n ** 64n - 1n]],
  [["0.3", ".5", "5.", "1e3", "-2E-2", "7", "-0"], "float64", [0.3, 0.5, 5, 1000, -0.02, 7, -0]],
  [["inf", "-Infinity", "NaN", "1"], "float64", [Infinity, -Infinity, Number.NaN, 1]],
  [["0.5", "9007199254740992", "100000000000000000000"], "float64", [0.5, 2 ** 53, 1e20]],
  [["1e-400", "4.9e-324"], "float64", [0, 5e-324]],
  [["1970-01-01", "2024-02-29", "1969-12-31", "0001-01-01"], "date32", [0, 19782, -1, -719162]],
  [["2024/3/15", "15 Mar 2024", '"March 15, 2024"'], "date32", [19797, 19797, 19797]],
  [["01/02/1970", "13.01.1970"], "date32", [31, 12]],
  [["01/02/1970", "1/13/1970"], "date32", [1, 12]],
  [
    ["1970-01-01T00:01", "1970-01-02", "1/13/1970 1:00 PM"],
    "timestamp[s]",
    [60n, 86400n, 1083600n],
  ],
  [["1970-01-01 00:00:00.5Z", "1970-01-01T01:00:00+01:00"], "timestamp[ms,UTC]", [500n, 0n]],
  [["1969-12-31 23:59:59.999999"], "timestamp[us]", [-1n]],
  [["2262-04-11 23:47:16.854775807"], "timestamp[ns]", [2n ** 63n - 1n]],
  [["3 days 04:05:06.789", "-1 days +23:00:00"], "duration[ms]", [273906789n, -3600000n]],
  [['"1,234.5"', '"1,234"', "1'000"], "float64", [1234.5, 1234, 1000]],
  [['"12,5"', "1.234", '"1\u00a0234,5"'], "float64", [12.5, 1234, 1234.5]],
  [['"1,234,567"', '"1,234"'], "int64", [1234567n, 1234n]],
  [["1.234"], "float64", [1.234]],
  [['"12"', " 13 ", '" 14"', ' "15" ', "\t16"], "int64", [12n, 13n, 14n, 15n, 16n]],
  [["1", "", '""', " ", "NA", "N/A", "n/a"], "int64", [1n, ...Array(6).fill(null)]],
  [["true", "NULL", "null", "#N/A", "<NA>", "\\N"], "bool", [true, ...Array(5).fill(null)]],
  [["DE", "NA", "", '""', " a "], "utf8", ["DE", "NA", null, "", " a "]],
  [["", ""], "utf8", [null, null]],
  [['"a ""b"" c"', '3" pipe', '"Yes" he said'], "utf8", ['a "b" c', '3" pipe', '"Yes" he said']],
  [['"1\r\n2\r3\n"'], "utf8", ["1\r\n2\r3\n"]],
])("%j is %s", async (fields, type, values) => {
  expect(await columnFrom(fields)).toEqual({ type, values });
});

test.each([
  ["a boolean beside a number", ["true", "30"]],
  ["leading zeros", ["58001", "00412"]],
  ["leading zeros before a point", ["1.5", "01.5"]],
  ["a phone number", ["1", "+4930123456"]],
  ["a whole number past 64 bits", ["1", "18446744073709551616"]],
  ["one that a double would hold", ["1", "100000000000000000000"]],
  ["a negative beside one above int64", ["-1", "9223372036854775808"]],
  ["one below int64", ["-9223372036854775809"]],
  ["a whole number that a double would round", ["0.5", "9007199254740993"]],
  ["a long one that it would round", ["0.5", "100000000000000000001"]],
  ["an overflow", ["1.5", "12E345"]],
  ["an impossible date", ["2024-02-28", "2023-02-29"]],
  ["either order of day and month", ["01/02/2024"]],
  ["both orders", ["13/02/2024", "02/13/2024"]],
  ["a version", ["10.2.4"]],
  ["an address", ["192.168.100.200"]],
  ["a zone on some times", ["2024-03-15 10:00Z", "2024-03-15 10:00"]],
  ["times that no unit holds", ["2024-03-15 10:00:00.000000001", "1500-01-01"]],
  ["a time of day", ["04:05:06"]],
  ["a date beside a number", ["2024-02-28", "2024"]],
  ["only spellings of null", ["NA", "null"]],
  ["parts of numbers", ["-", ".", "e5", "1e", "1e+", "--1", "1 2", "0x10"]],
])("%s keeps the column text, as typed", async (_why, fields) => {
  expect(await columnFrom(fields)).toEqual({ type: "utf8", values: fields });
});

describe.each([undefined, 4000])("a guess is mended, in chunks of %s", (chunkBytes) => {
  const many = (field) => Array(3000).fill(field);

  test.each([
    ["7", "2.75", "float64", 7, 2.75],
    ["7", "n.a.", "utf8", "7", "n.a."],
    ["7", "9223372036854775808", "uint64", 7n, 2n ** 63n],
    ["NA", "2024-01-01", "date32", null, 19723],
    ["1970-01-02", "1970-01-01 00:00:00.5", "timestamp[ms]", 86400000n, 500n],
    ["01/02/1970", "01/13/1970", "date32", 1, 12],
    ["1.234", "1.234.567", "int64", 1234n, 1234567n],
    ["", "true", "bool", null, true],
    ["100000000000000000000", "0.5", "float64", 1e20, 0.5],
  ])("from %j by a last %j", async (usual, last, type, usualValue, lastValue) => {
    const values = [...many(usualValue), lastValue];
    expect(await columnFrom([...many(usual), last], { chunkBytes })).toEqual({ type, values });
  });

  test("more than once", async () => {
    const fields = [...many(""), ...many("1"), ...many("1.5"), "x"];
    const values = fields.map((field) => field || null);
    expect(await columnFrom(fields, { chunkBytes })).toEqual({ type: "utf8", values });
  });
});

test("a guess is mended by reading a file again", async () => {
  const rows = Array.from({ length: 40_000 }, (_, row) => row);
  const path = scratchFile(`a,b\n${rows.map((row) => `${row},${row}\n`).join("")}0,0.5\n`);
  const [a, b] = await read({ path }, { device: shared.device, chunkBytes: 100_000 });
  expect(a.values).toEqual([...rows, 0].map(BigInt));
  expect(b.values).toEqual([...rows, 0.5]);
});
