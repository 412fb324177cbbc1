import type { Command } from "commander";
import { MiB, rangesOf } from "../base/bytes.js";
import { UsageError } from "../base/errors.js";
import type { Output } from "../io/output.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import {
  inputsAndOutput,
  metadataIn,
  openInput,
  TABLE_INPUTS,
  tableCommand,
  withNotes,
} from "./input.js";
import { blaming, nameOf } from "./input-file.js";
import {
  ARROW_OUTPUTS,
  arrowFormatOf,
  checkSparkOutput,
  encodeArrow,
  writeOutput,
} from "./output.js";
import { chosenFormat, formatOption, type RowFlags } from "./row-flags.js";

const PIECE_BYTES = 64 * MiB;

export function addToRows(program: Command): void {
  tableCommand(program, "to-rows")
    .description("convert CSV or Arrow to JCUDF rows or Spark's UnsafeRows")
    .usage("[options] <in...> <out>")
    .argument(
      "<paths...>",
      `in: ${TABLE_INPUTS}; out: ${ARROW_OUTPUTS}, or with --stream, a name like rows.bin`,
    )
    .addOption(formatOption("of the rows"))
    .option("--stream", "write Spark's stream of UnsafeRows in place of Arrow")
    .action(convertToRows);
}

async function convertToRows(paths: readonly string[], flags: RowFlags): Promise<void> {
  const [inputPaths, path] = inputsAndOutput(paths);
  const format = chosenFormat(flags);
  if (!format) throw new UsageError("give --format jcudf, --format unsaferow or --stream");
  const ipcFormat = await (flags.stream ? checkSparkOutput : arrowFormatOf)(path, inputPaths);
  const name = inputPaths.map(nameOf).join(", ");
  await writeOutput(path, async function* (signal) {
    await using input = await openInput(inputPaths, flags);
    const table = withNotes(await input.table());
    const { toRows } = await import("../rows/to-rows.js");
    using rows = await blaming(name, () => toRows(table, { format, signal }));
    table.dispose();
    if (ipcFormat) {
      const { metadataOf, tableOfRows } = await import("../rows/stored.js");
      using stored = tableOfRows(rows);
      yield* encodeArrow([stored], ipcFormat, signal, metadataOf(rows, metadataIn(table)));
    } else {
      using stream = await blaming(name, () => rows.toSparkStream({ signal }));
      yield* inPieces(stream, signal);
    }
  });
}

async function* inPieces(buffer: DeviceBuffer, signal: AbortSignal): Output {
  for (const { offset, length } of rangesOf(buffer.byteLength, PIECE_BYTES)) {
    using piece = buffer.slice(offset, offset + length);
    yield [await piece.download({ signal })];
  }
}
