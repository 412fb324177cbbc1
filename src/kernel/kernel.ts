import { requireInteger, UsageError, wrongAt } from "../base/errors.js";
import { counted } from "../base/text.js";
import type { Geometry, KernelHandle } from "../device/backend.js";
import { CALL_OPTIONS, type CallOptions, type Enqueue } from "../memory/calls.js";
import type { Access } from "../memory/ordering.js";
import type { Runtime } from "../memory/runtime.js";
import { bind, type KernelArgument } from "./arguments.js";
import type { Parameter } from "./signature.js";

/** The size of a block depends on the device; see `device.geometry`. */
export type Grid =
  /** At least this many lanes, for a kernel that gives each item a lane. */
  | { readonly lanes: number; readonly blocks?: undefined }
  /** For a kernel that loops. "auto" is as many as the device runs at once. */
  | { readonly blocks: number | "auto"; readonly lanes?: undefined };

export type LaunchOptions = Grid & CallOptions;

const OPTIONS = ["lanes", "blocks", ...CALL_OPTIONS];
const MOST_BLOCKS = 2 ** 31 - 1;

/** A user's kernel, loaded on one device. */
export class Kernel {
  readonly #runtime: Runtime;
  readonly #handle: KernelHandle;
  readonly #parameters: readonly Parameter[];

  /** @internal */
  constructor(
    runtime: Runtime,
    readonly name: string,
    handle: KernelHandle,
    parameters: readonly Parameter[],
  ) {
    this.#runtime = runtime;
    this.#handle = handle;
    this.#parameters = parameters;
  }

  /** Resolves when the kernel has finished. Later calls on its buffers are ordered after it anyway. */
  launch(args: readonly KernelArgument[], options: LaunchOptions): Promise<void> {
    const plan = (access: Access): Enqueue => this.#plan(access, args, options);
    return this.#runtime.calls.submit(options ?? {}, plan, OPTIONS);
  }

  #plan(access: Access, args: readonly KernelArgument[], grid: Grid | undefined): Enqueue {
    const parameters = this.#parameters;
    if (!Array.isArray(args) || args.length !== parameters.length) {
      throw new UsageError(
        `${this.name} takes an array of ${counted(parameters.length, "argument")}`,
      );
    }
    const blocks = blocksOf(this.#runtime.backend.geometry, grid);
    const bound = parameters.map((parameter, index) => {
      try {
        return bind(this.#runtime, access, parameter, args[index]);
      } catch (cause) {
        throw wrongAt(`argument ${index + 1} of ${this.name}`, cause);
      }
    });
    return (stream) => {
      if (blocks === 0) return;
      const values = bound.map((each) => (typeof each === "function" ? each(stream) : each));
      stream.launch(this.#handle, { blocks }, values);
    };
  }
}

function blocksOf({ blockSize, parallelBlocks }: Geometry, grid: Grid | undefined): number {
  const { lanes, blocks } = grid ?? {};
  if ((lanes === undefined) === (blocks === undefined)) {
    throw new UsageError('a launch needs either lanes or blocks, such as { blocks: "auto" }');
  }
  if (blocks === "auto") return parallelBlocks;
  if (blocks !== undefined) return requireInteger("blocks", blocks, 0, MOST_BLOCKS);
  return Math.ceil(
    requireInteger("lanes", lanes as number, 0, MOST_BLOCKS * blockSize) / blockSize,
  );
}
