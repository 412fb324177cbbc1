import { type DataType, openDevice, readCsv } from "colfeed";

await using device = await openDevice();
using table = await readCsv("a.csv", { device });
const type: DataType = table.column("fare").type;
const arrow = await table.toArrow();
console.log(`${table.numRows} ${type} ${arrow.getChild("fare")?.get(0)}`);
