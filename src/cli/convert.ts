import type { Command } from "commander";
import { type InputFlags, metadataIn, openTable, tableCommand } from "./input.js";
import { ARROW_OUTPUTS, arrowFormatOf, encodeArrow, writeOutput } from "./output.js";

export function addConvert(program: Command): void {
  tableCommand(program, "convert")
    .description("convert CSV or Arrow to an Arrow file or stream")
    .argument("<out>", ARROW_OUTPUTS)
    .action(convert);
}

async function convert(inputPath: string, outputPath: string, flags: InputFlags): Promise<void> {
  const format = await arrowFormatOf(outputPath, [inputPath]);
  await writeOutput(outputPath, async function* (signal) {
    await using input = await openTable(inputPath, flags);
    yield* encodeArrow(input.table, format, signal, metadataIn(input.table));
  });
}
