// Locks of the whole process, whichever threads and devices it has. A thread that ends frees its own.
import { closeSync, openSync } from "node:fs";
import { libc } from "../../device/libc.js";

const [LOCK_EX, LOCK_NB] = [2, 4];

/** Any folder that only this process has will do. */
const FOLDERS = { batch: "/proc/self", driver: "/proc/self/task" };

function lock(kind: keyof typeof FOLDERS, operation: number): Disposable | undefined {
  const fd = openSync(FOLDERS[kind], "r");
  if (libc().flock(fd, operation) === 0) return { [Symbol.dispose]: () => closeSync(fd) };
  closeSync(fd);
  return undefined;
}

/**
 * Each entry under way holds one of cuFile's few buffers, and batches that wait for one another's
 * never end. So one runs at a time.
 */
export function tryBatchTurn(): Disposable | undefined {
  return lock("batch", LOCK_EX | LOCK_NB);
}

/** Blocks until no other thread is opening or closing cuFile's driver. */
export function driverTurn(): Disposable {
  const turn = lock("driver", LOCK_EX);
  if (!turn) throw new Error("the lock on cuFile's driver could not be taken");
  return turn;
}
