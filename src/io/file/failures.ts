// Errors that name the file and the range.
import { getSystemErrorMap } from "node:util";
import { DeviceError, DeviceLostError, type FileError } from "../../base/errors.js";
import { printable } from "../../base/text.js";
import { PAST_THE_END } from "../../memory/copy/piece-board.js";
import { cuFileProblem, isCuFileCode } from "../cufile/raw.js";
import { describeFailure, fileError } from "../file-errors.js";
import type { OpenedFile } from "./opened.js";
import type { Ranges } from "./ranges.js";
import { CallFailure } from "./run-copy.js";
import type { Request } from "./transfer.js";

/** The file may have grown since its size was last seen. */
export async function requireWithinFile(file: OpenedFile, ranges: Ranges): Promise<void> {
  if (!file.hasSize || ranges.fileEnd <= file.size) return;
  if (ranges.fileEnd > (await file.refreshSize())) throw pastEndError(file, ranges);
}

export function pastEndError(file: OpenedFile, ranges: Ranges, change?: "has shrunk"): FileError {
  const range = ranges.describe(ranges.indexAt(file.size));
  const problem = `the file ${change ? `${change}, and ` : ""}ends at offset ${file.size}`;
  return fileError(file.path, `cannot read ${range}: ${problem}`);
}

export async function explain(
  file: OpenedFile,
  request: Request,
  error: unknown,
): Promise<unknown> {
  const { verb, ranges } = request;
  if (error instanceof DeviceError && !(error instanceof DeviceLostError)) {
    const message = `${file.path}: cannot ${verb} ${ranges.describe()}: ${error.message}`;
    return new DeviceError(printable(message), { cause: error });
  }
  if (!(error instanceof CallFailure)) return error;

  const { outcome, offset } = error;
  const failure = (at: number, problem: string, cause?: unknown): Error =>
    fileError(
      file.path,
      `cannot ${verb} ${ranges.describe(ranges.indexAt(at))}: ${problem}`,
      cause,
    );
  // A write that failed may have grown the file. The first failure is the one to report.
  const size = await file.refreshSize().catch(() => Infinity);
  if (verb === "read" && file.hasSize && size < ranges.fileEnd) {
    return pastEndError(file, ranges, "has shrunk");
  }
  if (outcome === PAST_THE_END) return failure(offset, `the file ended before offset ${offset}`);
  if (isCuFileCode(-outcome)) return failure(offset, cuFileProblem(-outcome));
  const cause = { errno: outcome, code: getSystemErrorMap().get(outcome)?.[0] };
  return failure(offset, describeFailure(cause), cause);
}
