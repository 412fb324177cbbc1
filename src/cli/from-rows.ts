import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { delimiterOption } from "./csv-flags.js";
import { deviceCommand, deviceFrom } from "./input.js";
import { ARROW_OUTPUTS, arrowFormatOf, encodeArrow, writeOutput } from "./output.js";
import { chosenFormat, formatOption, type RowFlags } from "./row-flags.js";

interface Flags extends RowFlags {
  readonly schema?: string;
}

export function addFromRows(program: Command): void {
  deviceCommand(program, "from-rows")
    .description("convert rows back to Arrow columns")
    .argument("<in>", 'what to-rows writes, or "-" for standard input')
    .argument("<out>", ARROW_OUTPUTS)
    .option("--stream", "read Spark's stream of UnsafeRows, which needs --schema")
    .option("--schema <file>", "the JSON of `schema --json`, or a CSV or Arrow file")
    .addOption(formatOption("of the rows in an Arrow file that does not say"))
    .addOption(delimiterOption("of a CSV file given as --schema"))
    .action(convertFromRows);
}

async function convertFromRows(inputPath: string, path: string, flags: Flags): Promise<void> {
  const format = chosenFormat(flags);
  checkSchemaFlag(inputPath, flags);
  const ipcFormat = await arrowFormatOf(path, [inputPath, flags.schema ?? inputPath]);
  await writeOutput(path, async function* (signal) {
    const { readSchema } = await import("./schema-file.js");
    const { readRowsFile } = await import("./rows-file.js");
    await using device = await deviceFrom(flags);
    const schema =
      flags.schema === undefined ? undefined : await readSchema(device, flags.schema, flags);
    const given = { format, schema, isStream: flags.stream === true };
    const { table, metadata } = await readRowsFile(device, inputPath, given);
    yield* encodeArrow([table], ipcFormat, signal, metadata);
  });
}

function checkSchemaFlag(inputPath: string, { schema, stream, delimiter }: Flags): void {
  if (schema === "-" && inputPath === "-") {
    throw new UsageError("the rows and --schema cannot both come from standard input");
  }
  if (schema !== undefined) return;
  if (stream) {
    throw new UsageError(
      "Spark's stream holds no schema: give --schema with the JSON of `colfeed schema --json`, or a CSV or Arrow file",
    );
  }
  if (delimiter !== undefined) throw new UsageError("--delimiter is for a CSV file as --schema");
}
