#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { messageOf, UsageError } from "../base/errors.js";
import { addConvert } from "./convert.js";
import { addDoctor } from "./doctor.js";
import { addFromRows } from "./from-rows.js";
import { addHead } from "./head.js";
import { addPlan } from "./plan.js";
import { addSchema } from "./schema.js";
import { addServe } from "./serve.js";
import { addStats } from "./stats.js";
import { note } from "./terminal.js";
import { addToRows } from "./to-rows.js";
import { packageVersion } from "./version.js";

const EXIT_FAILURE = 1;
const EXIT_WRONG_CALL = 2;

const program = new Command("colfeed")
  .description("Load CSV and Arrow files as Arrow columns or as rows, on the GPU if there is one.")
  .version(packageVersion())
  .exitOverride();
const commands = [
  addConvert,
  addSchema,
  addHead,
  addStats,
  addToRows,
  addFromRows,
  addPlan,
  addServe,
  addDoctor,
];
for (const add of commands) add(program);

// Node pipes each worker here, and would warn of their listeners on a machine with many cores.
process.stdout.setMaxListeners(0);
// A reader such as `head` that has seen enough is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") note(`cannot write to standard output: ${error.message}`);
  process.exit(error.code === "EPIPE" ? 0 : EXIT_FAILURE);
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT_WRONG_CALL;
  } else {
    note(messageOf(error));
    process.exitCode = error instanceof UsageError ? EXIT_WRONG_CALL : EXIT_FAILURE;
  }
}
