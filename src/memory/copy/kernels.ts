import { shippedModule } from "../../device/kernels/module.js";

export const MEMORY_MODULE = shippedModule("memory", ["copyRange", "copyRanges", "fillRange"]);
