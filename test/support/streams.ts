import { setTimeout } from "node:timers/promises";

/** Holds a stream up, as a slow call would, until the result is disposed of or fails. */
export function block(device, stream, touch = () => {}) {
  const gate = {};
  const opened = new Promise((resolve, reject) => {
    Object.assign(gate, { [Symbol.dispose]: resolve, fail: reject });
  });
  const plan = (access) => {
    touch(access);
    return () => opened;
  };
  device.runtime.calls.run({ stream }, plan).catch(() => {});
  return gate;
}

export const isPending = async (promise) =>
  (await Promise.race([promise.then(() => "settled"), setTimeout(20)])) === undefined;
