import { shippedModule } from "../../device/kernels/module.js";
import { KernelRecord } from "../../device/kernels/record.js";

export const COPY_JOB = new KernelRecord("CopyJob", ["length"], ["to", "from"]);

export const MEMORY_MODULE = shippedModule(
  "memory",
  ["copyRange", "copyRanges", "fillRange"],
  () => ({
    "contract.h": `#include "../lanes.h"\n${COPY_JOB.declaration()}`,
  }),
);
