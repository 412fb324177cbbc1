import { expect, vi } from "vitest";

const FENCE = 0x5a;
const FENCE_BYTES = 4096;

/** Gives `work` its device memory with a fence after each buffer, which must stay as it was. */
export async function expectFencesKept(device, work) {
  using arena = device.allocate(2 ** 25);
  await arena.fill(FENCE);
  const fences = [];
  let next = 0;
  const spy = vi.spyOn(device.runtime, "allocate").mockImplementation((byteLength) => {
    const start = next;
    fences.push(start + 64 * Math.ceil(byteLength / 64));
    next = fences.at(-1) + FENCE_BYTES;
    return arena.slice(start, start + byteLength);
  });
  await work().finally(() => spy.mockRestore());
  const bytes = await arena.download();
  const isBroken = (at) => bytes.subarray(at, at + FENCE_BYTES).some((byte) => byte !== FENCE);
  expect(fences.length).toBeGreaterThan(0);
  expect(fences.filter(isBroken)).toEqual([]);
}
