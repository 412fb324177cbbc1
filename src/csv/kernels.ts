import type { KernelHandle } from "../device/backend.js";
import { shippedModule } from "../device/kernels/module.js";
import { contractHeader } from "./contract.js";
import { powersOfFiveHeader } from "./powers-of-five.js";

export const CSV_MODULE = shippedModule(
  "csv",
  [
    "csvMarkPlain",
    "csvMark",
    "csvCompose",
    "csvIndex",
    "csvCheckRecords",
    "csvCheckQuotes",
    "csvCheckEncoding",
    "csvConclude",
    "csvListRows",
    "csvConvert",
    "csvConvertUnusual",
    "csvPlaceText",
    "csvCopyText",
    "csvTally",
    "csvLocate",
  ],
  () => ({ "contract.h": contractHeader(), "powers-of-five.h": powersOfFiveHeader() }),
);

export type CsvKernels = Record<(typeof CSV_MODULE.kernels)[number], KernelHandle>;
