import type { Backend } from "../../device/backend.js";
import type { Member } from "../../device/members.js";
import type { PoolName, PoolPlan } from "../settings.js";
import { Allocator } from "./allocation.js";
import { blocksMemory } from "./blocks.js";
import type { Leak, LeakFinder } from "./leaks.js";
import { Pool } from "./pool.js";
import { checkViews } from "./views.js";

export type PoolBooks = Record<PoolName, SharedArrayBuffer>;

export function emptyBooks(): PoolBooks {
  return {
    device: blocksMemory(2 ** 20),
    pinned: blocksMemory(2 ** 18),
    records: blocksMemory(2 ** 16),
  };
}

const ORPHAN_CHECK_MS = 1000;

/** One thread's use of a device's memory. */
export class Pools {
  readonly device: Allocator;
  readonly pinned: Allocator;
  /** Pinned memory for kernels' job lists, out of the reach of a user's stale typed array. */
  readonly records: Allocator;
  readonly #all: Allocator[];

  constructor(
    private readonly backend: Backend,
    private readonly member: Member,
    private readonly plans: Record<PoolName, PoolPlan>,
    books: PoolBooks,
    private readonly leakFinder?: LeakFinder,
  ) {
    const allocator = (name: PoolName): Allocator => {
      const isPinned = name !== "device";
      const system = isPinned ? backend.pinnedMemory : backend.deviceMemory;
      const collect = (): void => this.collect();
      const pool = new Pool(
        plans[name],
        books[name],
        system,
        member.id,
        collect,
        backend.sharedMemory,
      );
      return new Allocator(pool, isPinned, leakFinder);
    };
    this.device = allocator("device");
    this.pinned = allocator("pinned");
    this.records = allocator("records");
    this.#all = [this.device, this.pinned, this.records];
    if (leakFinder) process.once("beforeExit", this.#reportAtExit);
  }

  reserveInitial(): void {
    this.device.pool.reserve(this.plans.device.initialBytes);
    this.pinned.pool.reserve(this.plans.pinned.initialBytes);
  }

  owns(allocator: Allocator): boolean {
    return this.#all.includes(allocator);
  }

  leaks(): Leak[] {
    return this.#all.flatMap((allocator) => [...allocator.tracked]);
  }

  /** Takes back the memory of work that is complete, and of threads that have ended. */
  collect(): void {
    this.backend.poll();
    this.member.removeDead((id) => {
      this.backend.drain();
      for (const { pool } of this.#all) pool.giveAllOf((holder) => holder === id);
    });
  }

  trim(): void {
    this.collect();
    for (const { pool } of this.#all) pool.trim();
  }

  /** Gives this thread's memory back. The last thread returns everything to the system. */
  close(): void {
    process.off("beforeExit", this.#reportAtExit);
    const leaks = this.leaks();
    checkViews();
    for (const allocator of this.#all) {
      allocator.close();
      allocator.pool.giveAllOf((holder) => holder === this.member.id);
    }
    this.member.leave();
    this.#freeOnceUnused();
    this.leakFinder?.report(leaks, "closed");
  }

  // The last thread may end without closing, and then one that has left must do it.
  #freeOnceUnused(): void {
    const state = this.member.closeIfEmpty();
    if (state === "in use") setTimeout(() => this.#freeOnceUnused(), ORPHAN_CHECK_MS).unref();
    if (state !== "last") return;
    this.member.removeDead(() => this.backend.drain());
    for (const { pool } of this.#all) {
      pool.giveAllOf(() => true);
      pool.trim();
    }
  }

  readonly #reportAtExit = (): void => this.leakFinder?.report(this.leaks(), "exiting");
}
