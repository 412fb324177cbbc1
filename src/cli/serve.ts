import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { deviceCommand, deviceFrom, type InputFlags } from "./input.js";

export function addServe(program: Command): void {
  deviceCommand(program, "serve")
    .description("read files for the Python package, which starts this command")
    .action(async (flags: InputFlags) => {
      if (process.stdin.isTTY) throw new UsageError("serve is for the Python package to start");
      const [{ serve }, device] = await Promise.all([
        import("../serve/serve.js"),
        deviceFrom(flags),
      ]);
      await using _closed = device;
      await serve(device, process.stdin, process.stdout);
    });
}
