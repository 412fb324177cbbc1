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
