import { getEnvironmentData, setEnvironmentData } from "node:worker_threads";

/** Words that this thread shares with all that it starts from now on. They begin as zeros. */
export function wordsOfThreads(
  name: string,
  count: number,
): { words: Int32Array; isInherited: boolean } {
  const key = `colfeed.${name}`;
  const inherited = getEnvironmentData(key) as Int32Array | undefined;
  const words = inherited ?? new Int32Array(new SharedArrayBuffer(4 * count));
  setEnvironmentData(key, words);
  return { words, isInherited: inherited !== undefined };
}
