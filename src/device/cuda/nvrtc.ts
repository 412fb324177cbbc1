// NVRTC, which compiles kernels that are not prebuilt. It needs no GPU.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import koffi, { type LibraryHandle } from "koffi";

export interface NvrtcInfo {
  readonly path: string;
  readonly version: string;
}

function candidatePaths(): string[] {
  const { COLFEED_NVRTC, CUDA_HOME, CONDA_PREFIX } = process.env;
  if (COLFEED_NVRTC) return [COLFEED_NVRTC];
  const folders = [
    "",
    ...(CUDA_HOME ? [join(CUDA_HOME, "lib64")] : []),
    ...(CONDA_PREFIX ? [join(CONDA_PREFIX, "lib")] : []),
    "/usr/local/cuda/lib64",
  ];
  // What version 12 compiles runs on more drivers.
  return ["libnvrtc.so.12", "libnvrtc.so.13"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
}

let found: { library: LibraryHandle; path: string } | undefined;

function openNvrtc(): typeof found {
  for (const path of found ? [] : candidatePaths()) {
    try {
      found = { library: koffi.load(path), path };
      break;
    } catch {
      // Not there; try the next place.
    }
  }
  return found;
}

export function findNvrtc(): NvrtcInfo | undefined {
  const nvrtc = openNvrtc();
  if (!nvrtc) return undefined;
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

export function compile({ source, options, output, outputPath }: Compilation): void {
  const library = openNvrtc()?.library;
  if (!library) {
    throw new Error(
      `they are not prebuilt for this GPU, and NVRTC is missing (tried ${candidatePaths().join(", ")}): install it, or set COLFEED_NVRTC to its path`,
    );
  }
  const describe = library.func("const char *nvrtcGetErrorString(int)");
  const call = (declaration: string, ...args: unknown[]): void => {
    const status = library.func(`int ${declaration}`)(...args);
    if (status !== 0) throw new Error(describe(status));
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
    call("nvrtcCompileProgram(uintptr_t, int, const char **)", program[0], options.length, options);
    writeFileSync(outputPath, fetch(output));
  } catch (cause) {
    const firstError = /^.*(error|fatal).*$/m.exec(fetch("ProgramLog").toString())?.[0];
    throw firstError ? new Error(firstError, { cause }) : cause;
  } finally {
    call("nvrtcDestroyProgram(_Inout_ uintptr_t *)", program);
  }
}

export const COMPILE = { module: import.meta.url, run: compile };
