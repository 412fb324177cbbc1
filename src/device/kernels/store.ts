import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import envPaths from "env-paths";
import { CompileError, DeviceError, messageOf } from "../../base/errors.js";
import { printable } from "../../base/text.js";
import type { KernelModule } from "./module.js";

/** One way to compile a module. */
export interface KernelTarget {
  /** The end of the file's name, such as "sm_90.cubin". */
  readonly suffix: string;
  readonly options: readonly string[];
  /** Resolves to the compiler's log if it refuses the source. */
  compile(source: string, outputPath: string): Promise<string | undefined>;
}

/** The kernels that ship in the package. */
export const PREBUILT_FOLDER = join(import.meta.dirname, "../../../prebuilt");

/** The kernels that were compiled at first use. */
export function cacheFolder(): string {
  return join(envPaths("colfeed", { suffix: "" }).cache, "kernels");
}

/** A file is named by what it was made from, so it is never stale. */
export function storedName(module: KernelModule, target: KernelTarget): string {
  const hash = createHash("sha256").update(JSON.stringify(target.options)).update(module.source());
  return `${module.name}-${hash.digest("hex").slice(0, 24)}-${target.suffix}`;
}

/** The paths of the module's stored builds for these targets, in the targets' order. */
export function findStored(module: KernelModule, targets: readonly KernelTarget[]): string[] {
  return targets
    .map((target) => storedName(module, target))
    .flatMap((name) => [join(PREBUILT_FOLDER, name), join(cacheFolder(), name)])
    .filter((path) => existsSync(path));
}

/** Compiles into the store. Other processes see the file whole or not at all. */
export async function compileInto(
  folder: string,
  module: KernelModule,
  target: KernelTarget,
): Promise<string> {
  const path = join(folder, storedName(module, target));
  const unfinished = `${path}.${randomUUID()}.tmp`;
  try {
    await mkdir(dirname(path), { recursive: true });
    const log = await target.compile(module.source(), unfinished);
    if (log !== undefined) throw new CompileError(firstError(log), log);
    await rename(unfinished, path);
    return path;
  } catch (cause) {
    await Promise.allSettled([rm(unfinished, { force: true })]);
    if (cause instanceof CompileError) throw cause;
    throw new DeviceError(`cannot build the ${module.name} kernels: ${messageOf(cause)}`, {
      cause,
    });
  }
}

/** In the form "file:line: error: what", whichever compiler wrote it. */
function firstError(log: string): string {
  const line = /^\S.*\berror\b.*:.*$/m.exec(log)?.[0] ?? log.trim();
  return printable(line.replace(/(?:\((\d+)\)|:(\d+):\d+): /, ":$1$2: "));
}

/**
 * Loads the first stored build that this system accepts. If there is none, it compiles for the
 * first target.
 */
export async function loadFromStore<Loaded>(
  module: KernelModule,
  targets: readonly [KernelTarget, ...KernelTarget[]],
  load: (path: string) => Loaded | Promise<Loaded>,
): Promise<Loaded> {
  let refusal = "";
  for (const path of findStored(module, targets)) {
    try {
      return await load(path);
    } catch (error) {
      refusal = ` (${path} did not load: ${messageOf(error)})`;
    }
  }
  try {
    return await load(await compileInto(cacheFolder(), module, targets[0]));
  } catch (cause) {
    if (cause instanceof CompileError) throw cause;
    throw new DeviceError(messageOf(cause) + refusal, { cause });
  }
}
