import { join } from "node:path";
import { root, run } from "./command.js";
import { commandDevice } from "./device.js";
import { scratchFolder } from "./files.js";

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

/** A script with a scratch `path`, an open `device`, node:assert and the file cases in scope. */
export function runFileScript(body, { settings, ...options } = {}) {
  const prelude = `import { deepEqual, equal, match, ok, rejects } from "node:assert/strict";
    import { randomBytes } from "node:crypto";
    import * as fs from "node:fs";
    import { checkReads, checkWrites } from "./test/support/file-cases.js";
    const { openFile, registerBuffer } = colfeed;
    const path = ${JSON.stringify(join(scratchFolder(), "data.bin"))};
    const workers = [];
    process.on("worker", (worker) => workers.push(worker));
    const device = await openDevice(name, ${JSON.stringify({ threads: 3, ...settings })});
    const inUse = () => ["device", "pinned", "records"].map((pool) => device.stats()[pool].usedBytes);`;
  const ending = "deepEqual(inUse(), [0, 0, 0]); await device.dispose();";
  return runScript(`${prelude}\n${body}\n${ending}`, options);
}
