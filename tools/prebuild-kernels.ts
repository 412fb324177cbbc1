// Fills prebuilt/ with the kernels that the package ships, so that its users need no compiler.
// With --strict, what would be a warning is a failure.
import { existsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { messageOf } from "#colfeed/base/errors.js";
import { CSV_MODULE } from "#colfeed/csv/kernels.js";
import { hostTarget } from "#colfeed/device/cpu/compiler.js";
import { findNvrtc } from "#colfeed/device/cuda/nvrtc.js";
import { prebuiltTargets } from "#colfeed/device/cuda/targets.js";
import { compileInto, PREBUILT_FOLDER, storedName } from "#colfeed/device/kernels/store.js";
import { Workers } from "#colfeed/device/workers.js";
import { MEMORY_MODULE } from "#colfeed/memory/copy/kernels.js";
import { ROWS_MODULE } from "#colfeed/rows/contract.js";
import { TABLE_MODULE } from "#colfeed/table/kernels.js";

const MODULES = [CSV_MODULE, MEMORY_MODULE, ROWS_MODULE, TABLE_MODULE];
/** What later versions compile needs a later driver. */
const RELEASE_NVRTC = "12.2";

function warn(message: string): void {
  console.error(`colfeed: warning: ${message}`);
  if (process.argv.includes("--strict")) process.exitCode = 1;
}

const workers = new Workers(Math.min(availableParallelism(), 6));
const targets = [hostTarget(), ...prebuiltTargets(workers)];
const builds = MODULES.flatMap((module) =>
  targets.map((target) => ({ module, target, name: storedName(module, target) })),
);

// The file names do not tell which compiler made them, so with one at hand nothing is reused.
const nvrtc = findNvrtc();
const canBuild = builds.filter(({ target }) => nvrtc || target === targets[0]);
for (const name of existsSync(PREBUILT_FOLDER) ? await readdir(PREBUILT_FOLDER) : []) {
  if (!builds.some((build) => build.name === name)) await rm(join(PREBUILT_FOLDER, name));
}
await Promise.all(
  canBuild.map(({ module, target }) =>
    compileInto(PREBUILT_FOLDER, module, target).catch((error) => warn(messageOf(error))),
  ),
);
await workers.close();

if (nvrtc && nvrtc.version !== RELEASE_NVRTC) {
  warn(`NVRTC ${nvrtc.version} built the GPU kernels; ${RELEASE_NVRTC} would suit more drivers`);
}
if (!nvrtc && builds.some(({ name }) => !existsSync(join(PREBUILT_FOLDER, name)))) {
  warn(
    `NVRTC ${RELEASE_NVRTC} was not found, so no GPU kernels are prebuilt. The CPU device works; a GPU will need NVRTC at first use. See docs/development.md.`,
  );
}
