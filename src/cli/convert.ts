import type { Command } from "commander";
import type { Output } from "../io/output.js";
import type { IpcFormat } from "../table/ipc.js";
import {
  type InputFlags,
  inputsAndOutput,
  metadataIn,
  openInput,
  TABLE_INPUTS,
  type TableInput,
  tableCommand,
} from "./input.js";
import { ARROW_OUTPUTS, arrowFormatOf, encodeArrow, writeOutput } from "./output.js";
import { progressBar } from "./progress.js";
import { note } from "./terminal.js";

export function addConvert(program: Command): void {
  tableCommand(program, "convert")
    .description("convert CSV or Arrow to an Arrow file or stream")
    .usage("[options] <in...> <out>")
    .argument("<paths...>", `in: ${TABLE_INPUTS}; out: ${ARROW_OUTPUTS}`)
    .action(convert);
}

async function convert(paths: readonly string[], flags: InputFlags): Promise<void> {
  const [inputPaths, outputPath] = inputsAndOutput(paths);
  const format = await arrowFormatOf(outputPath, inputPaths);
  await writeOutput(outputPath, async function* (signal) {
    await using input = await openInput(inputPaths, flags);
    if (!input.isArrow) return yield* convertCsv(input, format, signal);
    const table = await input.table();
    yield* encodeArrow([table], format, signal, metadataIn(table));
  });
}

async function* convertCsv(input: TableInput, format: IpcFormat, signal: AbortSignal): Output {
  let notes: readonly string[];
  {
    using bar = await progressBar();
    await using batches = input.batches({ signal, onProgress: bar?.update });
    yield* encodeArrow(batches.inTurn(), format, signal);
    ({ notes } = batches);
  }
  notes.forEach(note);
}
