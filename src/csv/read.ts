import type { Work } from "../memory/calls.js";
import type { Access } from "../memory/ordering.js";
import { type CsvInput, ReadCall } from "./call.js";
import { CSV_OPTIONS, type CsvOptions } from "./options.js";
import type { CsvTable } from "./table.js";
import { readWhole } from "./whole.js";

/** Reads CSV into Arrow columns on a device. Each column's type is decided over all of its rows. */
export async function readCsv(input: CsvInput, options: CsvOptions = {}): Promise<CsvTable> {
  // It is closed within the work too, since a device that is closing waits only for that.
  await using call = new ReadCall(input, options);
  const found = call.runtime;
  const runtime = found instanceof Promise ? await found : found;
  const plan = (access: Access): Work<CsvTable> => {
    call.plan(runtime, access);
    return async (signal) => {
      await using _closed = call;
      return await readWhole(await call.start(runtime, signal));
    };
  };
  return await runtime.calls.run(options, plan, CSV_OPTIONS);
}
