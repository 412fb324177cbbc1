import { UsageError } from "../base/errors.js";
import { hasEnded, identifyThread, Ledger } from "../base/ledger.js";

const MOST_MEMBERS = 1024;
const [LAST_ID, SEATS_USED, IS_CLOSED, FIRST_SEAT] = [0, 1, 2, 3];
/** A seat's words. Its id is 0 while it is empty. */
const [ID, THREAD, TURNS, IS_WAITING, SEAT_WORDS] = [0, 1, 2, 3, 4];

export function rosterMemory(): SharedArrayBuffer {
  return Ledger.memoryFor(FIRST_SEAT + MOST_MEMBERS * SEAT_WORDS);
}

export function disposedError(): UsageError {
  return new UsageError("the device was disposed");
}

/** One thread's place among those that use a device, and its share of the device's workers. */
export class Member {
  /** Never used again for another member. */
  readonly id: number;
  readonly #roster: Ledger;
  readonly #seat: number;
  /** Its seat may then be another's, and its last tasks need no turn. */
  #hasLeft = false;

  constructor(memory: SharedArrayBuffer, isAttaching: boolean) {
    const roster = new Ledger(memory);
    const thread = isAttaching ? identifyThread() : 0;
    this.#roster = roster;
    this.#seat = roster.transact(() => {
      if (roster.get(IS_CLOSED)) throw disposedError();
      let seat = FIRST_SEAT;
      while (seat < roster.length && roster.get(seat + ID) !== 0) seat += SEAT_WORDS;
      if (seat === roster.length) {
        throw new UsageError(`at most ${MOST_MEMBERS} threads can attach to a device`);
      }
      roster.set(SEATS_USED, Math.max(roster.get(SEATS_USED), seat + SEAT_WORDS));
      roster.set(seat + ID, roster.add(LAST_ID, 1));
      roster.set(seat + THREAD, thread);
      roster.set(seat + TURNS, 0);
      roster.set(seat + IS_WAITING, 0);
      return seat;
    });
    this.id = roster.get(this.#seat + ID);
  }

  /** How many members there are, this one included. */
  get count(): number {
    return this.#roster.transact(() => this.#seats().length);
  }

  /** Lets other members see when this one's thread ends. */
  prepareToShare(): void {
    const thread = identifyThread();
    this.#roster.transact(() => this.#roster.set(this.#seat + THREAD, thread));
  }

  /** Removes the members whose threads ended without leaving, after `cleanUp` for each. */
  removeDead(cleanUp: (id: number) => void): void {
    for (const { id } of this.#dead()) {
      cleanUp(id);
      this.#vacate(id);
    }
  }

  leave(): void {
    this.#hasLeft = true;
    this.#vacate(this.id);
  }

  /** If no living member is left, nobody can join any more, and one caller gets "last". */
  closeIfEmpty(): "last" | "closed" | "in use" {
    const roster = this.#roster;
    return roster.transact(() => {
      if (roster.get(IS_CLOSED)) return "closed";
      if (this.#seats().some((seat) => !hasEnded(roster.get(seat + THREAD)))) return "in use";
      roster.set(IS_CLOSED, 1);
      return "last";
    });
  }

  /** Takes one of `turns`, unless all are taken or this member has its fair share of them. */
  tryTakeTurn(turns: number): boolean {
    if (this.#hasLeft) return true;
    const roster = this.#roster;
    return roster.transact(() => {
      let [taken, rivals] = [0, 0];
      for (const seat of this.#seats()) {
        const held = roster.get(seat + TURNS);
        taken += held;
        if (seat !== this.#seat && held + roster.get(seat + IS_WAITING) > 0) rivals++;
      }
      const isGranted = taken < turns && roster.get(this.#seat + TURNS) < turns / (rivals + 1);
      roster.set(this.#seat + IS_WAITING, Number(!isGranted));
      if (isGranted) roster.add(this.#seat + TURNS, 1);
      return isGranted;
    });
  }

  returnTurn(): void {
    if (this.#hasLeft) return;
    this.#roster.transact(() => this.#roster.add(this.#seat + TURNS, -1));
  }

  /** A thread's workers end with it. */
  returnTurnsOfDead(): void {
    const roster = this.#roster;
    for (const { seat, id } of this.#dead()) {
      roster.transact(() => {
        if (roster.get(seat + ID) !== id) return;
        roster.set(seat + TURNS, 0);
        roster.set(seat + IS_WAITING, 0);
      });
    }
  }

  #vacate(id: number): void {
    const roster = this.#roster;
    roster.transact(() => {
      const seat = this.#seats().find((each) => roster.get(each + ID) === id);
      if (seat !== undefined) roster.set(seat + ID, 0);
    });
  }

  #dead(): { seat: number; id: number }[] {
    const roster = this.#roster;
    const members = roster.transact(() =>
      this.#seats().map((seat) => ({
        seat,
        id: roster.get(seat + ID),
        thread: roster.get(seat + THREAD),
      })),
    );
    return members.filter(({ thread }) => hasEnded(thread));
  }

  #seats(): number[] {
    const seats: number[] = [];
    for (let seat = FIRST_SEAT; seat < this.#roster.get(SEATS_USED); seat += SEAT_WORDS) {
      if (this.#roster.get(seat + ID) !== 0) seats.push(seat);
    }
    return seats;
  }
}
