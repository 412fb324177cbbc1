// Moves a piece of the packed bytes, with whichever call the path provides.
import { constants } from "node:os";
import { DONE, PAST_THE_END, type Piece } from "../../memory/copy/piece-board.js";
import { type Counters, count } from "./counters.js";
import { type Plan, type Runs, runAt } from "./plan.js";

export type Verb = "read" | "write";

/** What a thread needs to move a plan's runs. */
export interface FarFile {
  readonly fd: number;
  /** It is a regular file, read through the page cache. */
  readonly usesCache: boolean;
  readonly verb: Verb;
  readonly runs: Runs;
  /** Bytes from here on may be missing: a run that is rounded up can pass the file's end. */
  readonly neededEnd: number;
  readonly counters: Counters;
  /** Receives the offset at which a call failed. */
  readonly failedAt: Float64Array;
}

export function farFileOf(
  fd: number,
  verb: Verb,
  { runs, fileEnd }: Pick<Plan, "runs" | "fileEnd">,
  usesCache: boolean,
  counters: Counters,
): FarFile {
  const failedAt = new Float64Array(1);
  return { fd, usesCache, verb, runs, neededEnd: fileEnd, counters, failedAt };
}

/** Returns the count of bytes, or a negated error code. */
export type FileCall = (address: number, byteLength: number, offset: number) => number;

/** The part of a run that lies in a piece. */
export interface Segment {
  offset: number;
  length: number;
  address: number;
}

/** Walks through a piece, being each of its segments in turn. */
export class Segments implements Segment {
  offset = 0;
  length = 0;
  address: number;
  #run: number;
  #position: number;
  readonly #past: number;

  constructor(
    private readonly runs: Runs,
    piece: Piece,
  ) {
    this.address = piece.address;
    this.#run = runAt(runs, piece.position);
    this.#position = piece.position;
    this.#past = piece.position + piece.length;
  }

  /** How many are still to come. */
  get left(): number {
    return runAt(this.runs, this.#past - 1) + 1 - this.#run;
  }

  next(): boolean {
    const { offsets, positions } = this.runs;
    const position = this.#position;
    if (position === this.#past) return false;
    const run = this.#run++;
    this.#position = Math.min(positions[run + 1] as number, this.#past);
    this.address += this.length;
    this.offset = (offsets[run] as number) + (position - (positions[run] as number));
    this.length = this.#position - position;
    return true;
  }
}

const { EINTR, ENOSPC } = constants.errno;

/** Makes the calls for one piece. Disposal adds them to the file's counters. */
export class PieceCalls implements Disposable {
  calls = 0;
  bytes = 0;

  constructor(
    private readonly far: FarFile,
    private readonly call: FileCall,
    private readonly counter: "systemCalls" | "cuFileCalls",
  ) {}

  moveAll(segments: Segments, isCancelled: () => boolean): number {
    while (segments.next() && !isCancelled()) {
      const outcome = this.move(segments, 0);
      if (outcome !== DONE) return outcome;
    }
    return DONE;
  }

  /** Moves all but the first `moved` bytes, however short the calls fall. */
  move({ offset, length, address }: Segment, moved: number): number {
    const { verb, neededEnd, failedAt } = this.far;
    for (let done = moved; done < length && offset + done < neededEnd;) {
      const result = this.call(address + done, length - done, offset + done);
      this.calls++;
      if (result > 0) {
        done += result;
        this.bytes += result;
      } else if (result !== -EINTR) {
        failedAt[0] = offset + done;
        return result < 0 ? result : verb === "read" ? PAST_THE_END : -ENOSPC;
      }
    }
    return DONE;
  }

  [Symbol.dispose](): void {
    const { counters, verb } = this.far;
    count(counters, this.counter, this.calls);
    count(counters, verb === "read" ? "bytesRead" : "bytesWritten", this.bytes);
    if (this.counter === "cuFileCalls") count(counters, "cuFileBytes", this.bytes);
  }
}
