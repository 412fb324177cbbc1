// NVRTC, which compiles kernels that are not prebuilt. It needs no GPU.
import { writeFileSync } from "node:fs";
import { loadToolkitLibrary, type Search } from "./toolkit.js";

const NVRTC_SUCCESS = 0;
const NVRTC_ERROR_COMPILATION = 6;

export interface NvrtcInfo {
  readonly path: string;
  readonly version: string;
}

function openNvrtc(): Search {
  // What version 12 compiles runs on more drivers.
  return loadToolkitLibrary("COLFEED_NVRTC", ["libnvrtc.so.12", "libnvrtc.so.13"]);
}

export function findNvrtc(): NvrtcInfo | undefined {
  const nvrtc = openNvrtc();
  if (!nvrtc.library) return undefined;
  const [major, minor] = [[0], [0]];
  nvrtc.library.func("int nvrtcVersion(_Out_ int *, _Out_ int *)")(major, minor);
  return { path: nvrtc.path, version: `${major[0]}.${minor[0]}` };
}

export interface Compilation {
  readonly source: string;
  readonly options: readonly string[];
  readonly output: "CUBIN" | "PTX";
  readonly outputPath: string;
}

/** Returns the compiler's log if it refuses the source. */
export function compile({ source, options, output, outputPath }: Compilation): string | undefined {
  const nvrtc = openNvrtc();
  if (!nvrtc.library) {
    throw new Error(
      `compiling for a GPU needs NVRTC, which is missing (tried ${nvrtc.tried.join(", ")}): install it, or set COLFEED_NVRTC to its path`,
    );
  }
  const { library } = nvrtc;
  const describe = library.func("const char *nvrtcGetErrorString(int)");
  const call = (declaration: string, ...args: unknown[]): void => {
    const status = library.func(`int ${declaration}`)(...args);
    if (status !== NVRTC_SUCCESS) throw new Error(describe(status));
  };
  const program: [number] = [0];
  const fetch = (what: string): Buffer => {
    const size: [number] = [0];
    call(`nvrtcGet${what}Size(uintptr_t, _Out_ size_t *)`, program[0], size);
    const bytes = Buffer.alloc(size[0]);
    call(`nvrtcGet${what}(uintptr_t, _Out_ uint8_t *)`, program[0], bytes);
    return bytes;
  };

  call(
    "nvrtcCreateProgram(_Out_ uintptr_t *, const char *, const char *, int, void *, void *)",
    ...[program, source, "colfeed.cu", 0, null, null],
  );
  try {
    const compileProgram = library.func("int nvrtcCompileProgram(uintptr_t, int, const char **)");
    const status = compileProgram(program[0], options.length, options);
    if (status === NVRTC_SUCCESS) return void writeFileSync(outputPath, fetch(output));
    const log = fetch("ProgramLog").subarray(0, -1).toString();
    if (status === NVRTC_ERROR_COMPILATION) return log;
    throw new Error(log.split("\n")[0] || describe(status));
  } finally {
    call("nvrtcDestroyProgram(_Inout_ uintptr_t *)", program);
  }
}

export const COMPILE = { module: import.meta.url, run: compile };
