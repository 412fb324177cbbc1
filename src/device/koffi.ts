// koffi aborts the process if a worker is stopped while it loads or declares something, and
// process.exit() stops workers. So an exit waits for those steps, and no more of them start.
import { createRequire } from "node:module";
import type Koffi from "koffi";
import { wordsOfThreads } from "../base/thread-words.js";

const [STEPS, IS_EXITING] = [0, 1];
/** A thread that was terminated in a step never ends it. */
const MOST_WAIT_MS = 2000;

const { words: shared, isInherited } = wordsOfThreads("koffi", 2);
if (!isInherited) {
  process.on("exit", () => {
    Atomics.store(shared, IS_EXITING, 1);
    for (let waited = 0; waited < MOST_WAIT_MS && Atomics.load(shared, STEPS) > 0; waited++) {
      Atomics.wait(shared, IS_EXITING, 1, 1);
    }
  });
}

function beforeExit<Step extends (...args: never[]) => unknown>(step: Step): Step {
  if (!isInherited) return step;
  return ((...args) => {
    Atomics.add(shared, STEPS, 1);
    try {
      if (Atomics.load(shared, IS_EXITING) === 0) return step(...args);
    } finally {
      Atomics.sub(shared, STEPS, 1);
    }
    return Atomics.wait(shared, IS_EXITING, 1); // Until the thread is stopped.
  }) as Step;
}

const plain: typeof Koffi = beforeExit(createRequire(import.meta.url))("koffi");

export const koffi: Pick<
  typeof Koffi,
  "address" | "call" | "errno" | "load" | "proto" | "struct" | "view"
> = {
  address: plain.address,
  call: plain.call,
  errno: plain.errno,
  view: plain.view,
  proto: beforeExit(plain.proto),
  struct: beforeExit(plain.struct),
  load: beforeExit((path) => {
    const library = plain.load(path);
    library.func = beforeExit(library.func.bind(library));
    return library;
  }),
};
