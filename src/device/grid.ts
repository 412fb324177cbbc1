import type { Geometry } from "./backend.js";

/** Blocks for a kernel that gives each item a warp: enough to fill the device `waves` times. */
export function blocksForWarps(geometry: Geometry, items: number, waves = 1): number {
  return blocksFor(items, geometry.blockSize / geometry.warpSize, geometry.parallelBlocks * waves);
}

/** Blocks for a kernel that gives each item a lane. */
export function blocksForLanes(geometry: Geometry, items: number): number {
  return blocksFor(items, geometry.blockSize, geometry.parallelBlocks);
}

export function parallelWarps(geometry: Geometry): number {
  return (geometry.parallelBlocks * geometry.blockSize) / geometry.warpSize;
}

// Each block gets whole rounds of items, so that no warp idles in its last round.
function blocksFor(items: number, itemsPerRound: number, mostBlocks: number): number {
  const rounds = Math.max(1, Math.ceil(items / itemsPerRound));
  return Math.ceil(rounds / Math.ceil(rounds / mostBlocks));
}
