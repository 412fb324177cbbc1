// Files as people save them: each gives the clean table, and says what it took.
import { describe, expect, test } from "vitest";
import { useDevice } from "./support/device.js";
import { reportOf } from "./support/tables.js";

const shared = useDevice();
const report = (text, options) => reportOf(text, { device: shared.device, ...options });
const namesOf = ({ columns }) => columns.map(({ name }) => name);
const rowsOf = ({ columns }) =>
  columns[0].values.map((_, row) => columns.map(({ values }) => values[row]));

const BODY = "Ann,1.5,7\nBo,22.25,8\nCy,3.5,9\n";
const CLEAN = `name,mass,n\n${BODY}`;
const ROWS = [
  ["Ann", 1.5, 7n],
  ["Bo", 22.25, 8n],
  ["Cy", 3.5, 9n],
];
const quoteAll = (text) => text.replace(/(^|,)([^,\n]*)(?=[,\n])/gm, '$1"$2"');

describe("the clean table comes from", () => {
  test.each([
    ["semicolons", CLEAN.replaceAll(",", ";"), { delimiter: ";" }],
    ["tabs", CLEAN.replaceAll(",", "\t"), { delimiter: "\t" }],
    ["pipes", CLEAN.replaceAll(",", "|"), { delimiter: "|" }],
    ["decimal commas", CLEAN.replaceAll(",", ";").replaceAll(".", ","), { delimiter: ";" }],
    ["a sep= line", `sep=:\r\n${CLEAN.replaceAll(",", ":")}`, { delimiter: ":", skipRows: 1 }],
    ["spaces after separators", CLEAN.replaceAll(",", ", "), { skipSpaces: true }],
    ["spaces before quotes", quoteAll(CLEAN).replaceAll(",", ", "), { skipSpaces: true }],
    ["a last separator on every line", CLEAN.replaceAll("\n", ",\n"), {}],
    ["several of them", CLEAN.replaceAll("\n", ",,,\n"), {}],
    ["one on the rows only", `name,mass,n\n${BODY.replaceAll("\n", ",\n")}`, {}],
    ["one on the header only", `name,mass,n,\n${BODY}`, {}],
    ["bare separators around it", `,,\nname,mass,n\n,,\n${BODY},,\n,\n \n`, { skipRows: 1 }],
  ])("%s, without a note", async (_name, text, dialect) => {
    const found = await report(text);
    expect([namesOf(found), rowsOf(found)]).toEqual([["name", "mass", "n"], ROWS]);
    expect(found).toMatchObject({ dialect, notes: [] });
  });

  test.each([
    ["a title", "Weights\n"],
    ["a title with commas", "Weights, all sites, March, 2024\n\n"],
    ["a padded title", "Weights,,\n,,\n"],
    ["a quoted, padded title", '"Weights","",""\n"","",""\n'],
    ["# lines", '# Exported: 2024-03-15\n# a, b, c\n# 3" pipes\n'],
    ["export details", "Site,North\nYear,2024\nRows,3\nBy,the lab\nUnit,kg\n"],
    ["padded details", "Site,North,\nYear,2024,\n"],
    ["a # line that opens a quote", '# a,"b\n'],
    ["a date", "Weights\n2024-03-15\n\n"],
    ["more remarks than the first look takes", `# ${"long ".repeat(30)}\n`.repeat(900)],
  ])("%s above it, with a note", async (_name, above) => {
    const found = await report(above + CLEAN);
    expect([namesOf(found), rowsOf(found)]).toEqual([["name", "mass", "n"], ROWS]);
    expect(found.dialect.skipRows).toBe(above.split("\n").length - 1);
    expect(found.notes).toEqual([expect.stringMatching(/line 1: skipped \d+ lines? above/)]);
    expect((await report(above + CLEAN, found.dialect)).columns).toEqual(found.columns);
  });
});

test.each([
  ["units", "name,mass,n\n,kg,-\n", ["name", "mass kg", "n"]],
  ["group names", "who,,what\nname,mass,n\n", ["who name", "mass", "what n"]],
  ["a label beside units", "name,mass,n\ntext,kg,count\n", ["name text", "mass kg", "n count"]],
])("a second row of %s joins the names", async (_name, header, names) => {
  const found = await report(header + BODY);
  expect([namesOf(found), rowsOf(found)]).toEqual([names, ROWS]);
  expect(found.notes).toEqual([expect.stringContaining("line 2: the names are joined")]);
});

test.each([
  ["a row that fits", BODY, 3],
  ["one with gaps", `Di,,\n${BODY}`, 4],
  ["one that starts with #", `#1,2.5,6\n${BODY}`, 4],
  ["a title above it", `Weights of 2024\n${BODY}`, 3],
  ["one with a bad cell", "1,2,ERR\n1,2,3\n4,5,6\n", 3],
  ["a remark above it", "# made by Ann, March, 2024\n1,2,3\n4,5,6\n", 2],
  ["one row", "1,2,3\n", 1],
])("without a header, %s is data", async (_name, text, rows) => {
  const found = await report(text);
  expect(namesOf(found)).toEqual(["column_1", "column_2", "column_3"]);
  expect(rowsOf(found)).toHaveLength(rows);
  expect(found.notes.join()).toContain("the first row is taken for data");
});

test.each([
  ["text only", "name,city\nAnn,Oslo\n", ["name", "city"], 1],
  ["years", "land,2019,2020\nA,1500,17\nB,3,1999\n", ["land", "2019", "2020"], 2],
  ["one year", "land,2021\nA,-2.5\nB,3\n", ["land", "2021"], 2],
  ["dates", "land,2024-01-01\nA,5\n", ["land", "2024-01-01"], 1],
  ["pandas' positions", ",0,1\n0,5,6\n1,7,8\n", ["column_1", "0", "1"], 2],
  ["pandas' index", ",city\n0,Oslo\n1,Rome\n", ["column_1", "city"], 2],
  ["R's row names", '"a","b"\n"1",5,6\n"2",7,8\n', ["column_1", "a", "b"], 2],
  ["a column called #", "#,name\n1,Ann\n", ["#", "name"], 1],
  ["a bad first value", "name,n\nAnn,unknown\nBo,2\nCy,3\n", ["name", "n"], 3],
  ["missing first values", "a,b\n-,#DIV/0!\n1,2\n3,4\n", ["a", "b"], 3],
  ["colours", "code,name\n#fff,white\n#000,black\n", ["code", "name"], 2],
  ["one column with semicolons", "tags\nred\na;b\nc;d;e\n", ["tags"], 3],
  ["lists in a field", "id,tags\n1,a;b;c\n2,d;e;f\n", ["id", "tags"], 2],
  ["commas in tabbed text", "id\tname, in full\n1\tLee, Ann\n", ["id", "name, in full"], 1],
  ["one column of decimal commas", "price\n12,5\n13\n1,25\n", ["price"], 3],
  ["a title above one column", "Prices of 2024\n\nprice\n12\n", ["price"], 1],
  ["a # before it", "# a,b\n1,2\n", ["a", "b"], 1],
  ["a # in each name", "# cases,# deaths\n1,2\n", ["# cases", "# deaths"], 1],
  ["text after an empty line", "name,size\nshirt,M\n\nsock,XL\nshoe,42\n", ["name", "size"], 3],
  ["an empty line below it", "name,score\n\nBo,absent\nCy,3\n", ["name", "score"], 2],
  ["limits as first values", "id,a,b\nS1,<0.5,ND\nS2,1.2,3.4\nS3,1.3,4.4\n", ["id", "a", "b"], 3],
  [
    "a blank name",
    "name,,age\nAnn,Lee,unknown\nBo,Ray,3\nCy,Fox,4\n",
    ["name", "column_2", "age"],
    3,
  ],
  [
    "a blank last name",
    "name,age,\nAnn,none yet,see\nBo,3,\nCy,4,\n",
    ["name", "age", "column_3"],
    3,
  ],
  ["wavelengths", "id,400,410,420\n1,5,2,7\n2,3,9,1\n", ["id", "400", "410", "420"], 2],
  [
    "wavelengths above fractions",
    "id,400,450,500\nA,0.5,0.6,0.7\n",
    ["id", "400", "450", "500"],
    1,
  ],
  ["codes as first values", "a,b\nA/5 21171,C85\n113803,12\n373450,13\n", ["a", "b"], 3],
  ["uneven years", "land,1990,2010,2020\nA,1500,2000,17\n", ["land", "1990", "2010", "2020"], 1],
  [
    "details as wide as it",
    "Model,DSO\nPoints,1000\n\nTime,CH1\n0,1.5\n1,2.5\n",
    ["Time", "CH1"],
    2,
  ],
  ["one column of lists", "genres\nAction|Drama\nComedy|Drama\nAction|War\n", ["genres"], 3],
  ["one column of names", "Full name\nSmith, John\nLee, Ann\n", ["Full name"], 2],
  ["one column of shares", "Anteil in %\n12,5%\nNA\n13,75 €\n", ["Anteil in %"], 3],
  ["a title above text", "Our people\nname,city\nAnn,Oslo\n", ["name", "city"], 1],
])("the header is found with %s", async (_name, text, names, rows) => {
  const found = await report(text);
  expect([namesOf(found), rowsOf(found).length]).toEqual([names, rows]);
});

test.each([
  ["rows that grow wider", "a,b\n1,2\n3,4,5\n6,7,8\n9,1,2\n", 3],
  ["text that grows wider", "a,b\nx,y\nx,y,z\np,q,r\ns,t,u\n", 3],
  ["unquoted decimal commas", "name,price\nAnn,12,5\nBo,3,75\n", 2],
  ["unquoted thousands", "item,price\nTea,1,200.50\nPie,3,400.00\n", 2],
  ["a short row between semicolons", "a;b;c\n1;2;3\n4;5\n", 3],
  ["a second table", "a,b,c\n1,2,3\n\nw,x,y,z\n1,2,3,4\n5,6,7,8\n9,1,2,3\n", 4],
])("no line is skipped to explain %s", async (_name, text, line) => {
  expect((await report(text)).error).toMatch(`line ${line}: the row has`);
});

test("a header that could be values gets a note", async () => {
  const { notes } = await report("Rent,2000\nFood,450\nGas,120\n");
  expect(notes).toEqual([expect.stringContaining("line 1: the first row is taken for names")]);
});

test("padded titles may be longer than the first look takes", async () => {
  const row = (cell) => `${Array.from({ length: 9000 }, (_, column) => cell(column))}\n`;
  const titles = row((column) => (column ? "" : "A title")).repeat(9);
  const found = await report(titles + row((column) => `c${column}`) + row(() => 1), {
    columns: [0],
  });
  expect(found.columns).toEqual([{ name: "c0", type: "int64", values: [1n] }]);
});

test("a row of bare separators inside the data is a row of nulls", async () => {
  for (const chunkBytes of [undefined, 2]) {
    const found = await report("a,b\n1,2\n,\n , \n3,4\n,\n", { chunkBytes });
    expect(rowsOf(found)).toEqual([
      [1n, 2n],
      [null, null],
      [null, null],
      [3n, 4n],
    ]);
  }
});

test("a late value after the last separator keeps its column", async () => {
  const { columns } = await report(`a,,\n${"1,,\n".repeat(3000)}2,,x\n`, { chunkBytes: 4000 });
  expect(columns.map(({ type, values }) => [type, values.at(-1)])).toEqual([
    ["int64", 2n],
    ["utf8", null],
    ["utf8", "x"],
  ]);
});

describe.each([undefined, 3000])("notes, in chunks of %s,", (chunkBytes) => {
  const many = (row) => row.repeat(1500);

  test.each([
    [
      `${many("1;5\n")}2;#DIV/0!\n${many("3;6\n")}`,
      'line 1502: column "x" is text: 1 value is not numeric: #DIV/0!',
    ],
    [
      `1;n.a.\n${many('"2\n";6\n')}3;?\n`,
      'line 2: column "x" is text: 2 values are not numeric, the first being: n.a.',
    ],
    [
      `${many("1;\n")}2;2024-02-28\n3;2023-02-29\n`,
      'line 1503: column "x" is text: 1 value is not in the form of a date',
    ],
    [
      many("1;01/02/2024\n"),
      'line 2: column "x" is text: its dates may have the day or the month first; the dateFormat option',
    ],
    [many("1;1,234\n"), "may be decimal or of thousands; the decimal option settles it: 1,234"],
    [`${many("1;1.5\n")}2;2,5\n`, 'line 1502: column "x" is text: it mixes decimal points and'],
    [`${many("1;1.234\n")}2,5;5\n`, 'column "x" is int64: its points mark thousands'],
    [
      `${many("1;0.5\n")}2;9007199254740993\n`,
      'line 1502: column "x" is text: float64 would round',
    ],
    [many("1;12 kg\n"), "its numbers have units or other marks: 12 kg"],
    [`${many("Ann;5\n")}Total;7500\n\n`, "line 1502: the last row seems to hold totals"],
  ])("name the cause (%#)", async (rows, note) => {
    const { notes } = await report(`id;x\n${rows}`, { chunkBytes });
    expect(notes).toEqual([expect.stringContaining(note)]);
  });

  test("leave plain text alone", async () => {
    expect((await report(`id;x\n${many("1;word\n")}2;5\n`, { chunkBytes })).notes).toEqual([]);
  });
});

test("a few quoted commas among whole numbers are not taken for decimal commas", async () => {
  const text = `id,units\n${"1,2\n".repeat(30)}2,"2,2"\n`;
  const { columns, notes } = await report(text);
  expect([columns[1].values.at(-1), notes]).toEqual(["2,2", [expect.stringContaining("list")]]);
  expect((await report(text, { decimal: "," })).columns[1].values.at(-1)).toBe(2.2);
});
