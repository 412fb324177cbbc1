// A worker's copies to and from an ordinary array.
import { libc } from "../../device/libc.js";
import { readOwnMemory } from "../../device/own-memory.js";
import { passGate } from "./gate.js";
import { DONE, PAST_THE_END } from "./piece-board.js";
import { type Move, type Shift, workShift } from "./shift.js";

export interface FarArray {
  readonly address: number;
  /** Present if the array may be freed during the copy. */
  readonly gate?: SharedArrayBuffer;
}

export function arrayShift(shift: Shift<FarArray>): void {
  workShift(shift, shift.direction === "upload" ? reading(shift.far) : writing(shift.far));
}

function reading(array: FarArray): Move {
  return ({ position, length, address }) => {
    const from = array.address + position;
    if (array.gate) return readOwnMemory(address, length, from) === length ? DONE : PAST_THE_END;
    libc().memcpy(address, from, length);
    return DONE;
  };
}

function writing(array: FarArray): Move {
  return ({ position, length, address }, isCancelled) => {
    const copy = (): void => {
      if (!isCancelled()) libc().memcpy(array.address + position, address, length);
    };
    if (array.gate) passGate(array.gate, copy);
    else copy();
    return DONE;
  };
}

export const ARRAY_SHIFT = { module: import.meta.url, run: arrayShift };
