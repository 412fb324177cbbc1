import { UsageError } from "./errors.js";

export interface Progress {
  readonly doneBytes: number;
  readonly totalBytes: number;
}

export interface ProgressOptions {
  readonly onProgress?: (progress: Progress) => void;
}

export function checkProgress({ onProgress }: ProgressOptions): void {
  if (onProgress !== undefined && typeof onProgress !== "function") {
    throw new UsageError("the onProgress option takes a function");
  }
}
