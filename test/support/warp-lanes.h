// Runs kernels on the CPU at the GPU's width: each lane is a fiber, and they take turns in shuffled
// order. A warp runs on until it meets a block barrier, so a missing barrier gives wrong results.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define LANES_PROVIDED
constexpr unsigned WARP_SIZE = 32;
constexpr unsigned BLOCK_SIZE = 256;

namespace fibers {

constexpr unsigned WARPS = BLOCK_SIZE / WARP_SIZE;
constexpr unsigned STACK_BYTES = 32 * 1024;

struct Scheduler {
  jmp_buf caller, lanes[BLOCK_SIZE];
  char stacks[BLOCK_SIZE][STACK_BYTES];
  unsigned ready[BLOCK_SIZE], readyCount, current, finished;
  unsigned atWarpBarrier[WARPS], atBlockBarrier;
  // Two sets, because a lane may offer its next value before its neighbours have read this one.
  unsigned offered[2][BLOCK_SIZE], exchanges[BLOCK_SIZE];
  unsigned long long random;
  void (*body)(void*);
  void* argument;
};

static thread_local Scheduler* scheduler;

static void shuffled(unsigned* items, unsigned first, unsigned count) {
  for (unsigned i = 0; i < count; i++) {
    scheduler->random = scheduler->random * 6364136223846793005ull + 1442695040888963407ull;
    unsigned other = (scheduler->random >> 33) % (i + 1);
    items[i] = items[other];
    items[other] = first + i;
  }
}

static void releaseWarp(unsigned warp) {
  shuffled(scheduler->ready + scheduler->readyCount, warp * WARP_SIZE, WARP_SIZE);
  scheduler->readyCount += WARP_SIZE;
}

static void releaseBlock() {
  unsigned warps[WARPS] = {};
  shuffled(warps, 0, WARPS);
  for (unsigned warp : warps) releaseWarp(warp);
}

[[noreturn]] static void resumeNext() {
  Scheduler& s = *scheduler;
  if (s.readyCount > 0) _longjmp(s.lanes[s.current = s.ready[--s.readyCount]], 1);
  if (s.finished == BLOCK_SIZE) _longjmp(s.caller, 1);
  fputs("deadlock: some lanes wait at a barrier that others never reach\n", stderr);
  abort();
}

__attribute__((noinline)) static void pause() {
  if (!_setjmp(scheduler->lanes[scheduler->current])) resumeNext();
}

static void laneMain() {
  if (!_setjmp(scheduler->lanes[scheduler->current])) _longjmp(scheduler->caller, 1);
  for (;;) {
    scheduler->body(scheduler->argument);
    scheduler->finished++;
    pause();
  }
}

__attribute__((noinline)) static void startLane(unsigned lane) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = scheduler->stacks[lane];
  context.uc_stack.ss_size = STACK_BYTES;
  makecontext(&context, laneMain, 0);
  scheduler->current = lane;
  if (!_setjmp(scheduler->caller)) setcontext(&context);
}

__attribute__((noinline)) static void run(void (*body)(void*), void* argument) {
  if (!scheduler) {
    scheduler = (Scheduler*)calloc(1, sizeof(Scheduler));
    for (unsigned lane = 0; lane < BLOCK_SIZE; lane++) startLane(lane);
  }
  scheduler->body = body;
  scheduler->argument = argument;
  scheduler->finished = 0;
  releaseBlock();
  if (!_setjmp(scheduler->caller)) resumeNext();
}

} // namespace fibers

static unsigned laneInBlock() { return fibers::scheduler->current; }

static void syncBlock() {
  if (++fibers::scheduler->atBlockBarrier == BLOCK_SIZE) {
    fibers::scheduler->atBlockBarrier = 0;
    fibers::releaseBlock();
  }
  fibers::pause();
}

static void syncWarp() {
  unsigned warp = laneInBlock() / WARP_SIZE;
  if (++fibers::scheduler->atWarpBarrier[warp] == WARP_SIZE) {
    fibers::scheduler->atWarpBarrier[warp] = 0;
    fibers::releaseWarp(warp);
  }
  fibers::pause();
}

// The values that the warp's lanes offered.
static const unsigned* exchange(unsigned value) {
  unsigned lane = laneInBlock();
  unsigned* offered = fibers::scheduler->offered[fibers::scheduler->exchanges[lane]++ % 2];
  offered[lane] = value;
  syncWarp();
  return offered + lane / WARP_SIZE * WARP_SIZE;
}

static unsigned shuffle(unsigned value, unsigned fromLane) { return exchange(value)[fromLane]; }

static unsigned warpBallot(bool vote) {
  const unsigned* votes = exchange(vote);
  unsigned bits = 0;
  for (unsigned lane = 0; lane < WARP_SIZE; lane++) bits |= votes[lane] << lane;
  return bits;
}

template <class Body> static void runBlock(Body body) {
  fibers::run([](void* argument) { (*(Body*)argument)(); }, &body);
}
