import {
  type DataType,
  fromArrow,
  fromRows,
  openDevice,
  openFile,
  readCsv,
  tableFromBuffers,
  toRows,
} from "colfeed";

await using device = await openDevice();
using table = await readCsv("a.csv", { device });
const type: DataType = table.column("fare").type;
const arrow = await table.toArrow();
console.log(`${table.numRows} ${type} ${arrow.getChild("fare")?.get(0)}`);

using pinned = device.allocatePinned(8);
using values = device.allocate(8);
await values.fill(Float32Array.of(1.5));
const floats: Float32Array = await values.download({ into: pinned.as(Float32Array) });
using made = await tableFromBuffers([{ name: "x", type: "float32", values }]);
console.log(`${floats} ${(await made.stats())[0]?.mean}`);

await using file = await openFile("a.csv", { device });
using parts = await file.readRanges([{ offset: 1, length: 1 }]);
const front: Uint8Array = await file.read({ into: new Uint8Array(2) });
console.log(`${(await parts.buffer.download())[0] === front[1]} ${file.transport.name}`);

using rows = await toRows(made, { format: "unsaferow" });
using stored = await fromArrow(await rows.toArrow(), { device });
using back = await fromRows(stored);
console.log(`${rows.byteLength} ${stored.schema[0]?.type} ${back.column("x").type}`);
