import { root, run } from "./command.js";
import { commandDevice } from "./device.js";

/** Runs a program of its own, with colfeed's exports, `gc()` and the test device's `name` in scope. */
export function runScript(body, options = {}) {
  const script = `import * as colfeed from "colfeed";
    import { setTimeout } from "node:timers/promises";
    const { openDevice, compileKernels, readCsv } = colfeed;
    const name = ${JSON.stringify(options.device ?? commandDevice)};
    const collectUntil = async (isDone) => { do { gc(); await setTimeout(5); } while (!isDone()); };
    ${body}`;
  const args = ["--expose-gc", "--input-type=module", "-e", script];
  return run(process.execPath, args, { cwd: root, timeout: 200_000, env: options.env });
}
