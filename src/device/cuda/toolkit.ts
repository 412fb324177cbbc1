// Finds the CUDA toolkit's optional libraries.
import { join } from "node:path";
import type { LibraryHandle } from "koffi";
import { koffi } from "../koffi.js";

export type Search =
  | { readonly library: LibraryHandle; readonly path: string }
  | { readonly library?: undefined; readonly tried: readonly string[] };

const found = new Map<string, Search>();

/** Loads the path in the environment's `variable`, or else the first of `names` in the usual places. */
export function loadToolkitLibrary(variable: string, names: readonly string[]): Search {
  const known = found.get(variable);
  if (known) return known;
  const tried = candidatePaths(variable, names);
  for (const path of tried) {
    try {
      const search = { library: koffi.load(path), path };
      found.set(variable, search);
      return search;
    } catch {
      // Not there; try the next place.
    }
  }
  return { tried };
}

function candidatePaths(variable: string, names: readonly string[]): string[] {
  const { [variable]: chosen, CUDA_HOME, CONDA_PREFIX } = process.env;
  if (chosen) return [chosen];
  const folders = [
    "",
    ...(CUDA_HOME ? [join(CUDA_HOME, "lib64")] : []),
    ...(CONDA_PREFIX ? [join(CONDA_PREFIX, "lib")] : []),
    "/usr/local/cuda/lib64",
  ];
  return names.flatMap((name) => folders.map((folder) => join(folder, name)));
}
