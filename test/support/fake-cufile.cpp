// A stand-in for libcufile.so.0, for use with the fake driver. It holds callers to cufile.h's
// rules, falls short of even sizes, and lists its setting-up calls on stderr. FAKE_CUFILE picks
// what it is like.
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

static bool is(const char* name) {
  const char* chosen = getenv("FAKE_CUFILE");
  return chosen && strcmp(chosen, name) == 0;
}

struct Status {
  int err, cuErr;
};
struct Entry {
  int mode;
  char* base;
  off_t offset, baseOffset;
  size_t size;
  intptr_t handle;
  int opcode;
  void* cookie;
};
struct Event {
  void* cookie;
  int status;
  ssize_t result;
};
const unsigned BATCH_LIMIT = is("small-batches") ? 8 : 128, HOST_BUFFERS = 32;

static std::mutex lock;
static std::map<char*, size_t> registered;
static std::atomic<uint64_t> reads;
static std::atomic<unsigned> buffersInUse;
static std::atomic<bool> wasConfigured, isConfiguring;
static int statsLevel;
static bool isCounting;

static Status told(const char* call, int err = 0) {
  return fprintf(stderr, "%s\n", call), Status{err};
}

static ssize_t transfer(bool writes, intptr_t fd, char* base, size_t size, off_t offset, off_t at) {
  {
    std::lock_guard<std::mutex> held(lock);
    for (auto [start, length] : registered)
      if (base > start && base + at + size <= start + length) return -5017;
    if (at > 0 && !registered.count(base)) return -5024;
  }
  if (is("failing") && offset > 0) return -5030;
  reads += !writes;
  if (size > 1000 && size % 2 == 0) size /= 2;
  return writes ? pwrite(fd, base + at, size, offset) : pread(fd, base + at, size, offset);
}

extern "C" {
Status cuFileGetVersion(int* version) { return *version = 1150, Status{}; }
Status cuFileDriverOpen() {
  fclose(fopen(getenv("CUFILE_LOGFILE_PATH") ?: "cufile.log", "a"));
  if (isConfiguring) abort();
  return told(__func__, is("refusing") ? 5001 : 0);
}
Status cuFileDriverClose_v2() { return told(__func__); }
// The real one rewrites its configuration, under whichever other threads are using it.
Status cuFileDriverGetProperties(unsigned* words) {
  if (wasConfigured.exchange(true)) abort();
  isConfiguring = true, usleep(100000), isConfiguring = false;
  words[6] = is("compatible") ? 0 : 1 << 4;
  return words[12] = BATCH_LIMIT, Status{};
}
Status cuFileHandleRegister(intptr_t* handle, const int* description) {
  int flags = fcntl(description[2], F_GETFL);
  if (description[0] != 1 || !(flags & O_DIRECT) || flags & (O_NONBLOCK | O_APPEND)) return {5019};
  fcntl(description[2], F_SETFL, flags & ~O_DIRECT);
  return *handle = description[2], told(__func__, is("no-udev") ? 5027 : 0);
}
void cuFileHandleDeregister(intptr_t) { told(__func__); }
Status cuFileBufRegister(char* base, size_t length, int) {
  std::lock_guard<std::mutex> held(lock);
  return told(__func__, registered.emplace(base, length).second ? 0 : 5023);
}
Status cuFileBufDeregister(char* base) {
  std::lock_guard<std::mutex> held(lock);
  return told(__func__, registered.erase(base) ? 0 : 5024);
}
ssize_t cuFileRead(intptr_t fd, char* base, size_t size, off_t offset, off_t at) {
  return transfer(false, fd, base, size, offset, at);
}
ssize_t cuFileWrite(intptr_t fd, char* base, size_t size, off_t offset, off_t at) {
  return transfer(true, fd, base, size, offset, at);
}
Status cuFileReadAsync(intptr_t fd, char* base, size_t* size, off_t* offset, off_t* at,
                       ssize_t* result, void* stream) {
  return *result = transfer(false, fd, base, *size, *offset, *at), Status{stream ? 0 : 5022};
}
Status cuFileWriteAsync(intptr_t fd, char* base, size_t* size, off_t* offset, off_t* at,
                        ssize_t* result, void* stream) {
  return *result = transfer(true, fd, base, *size, *offset, *at), Status{stream ? 0 : 5022};
}

typedef std::vector<Event> Batch;
Status cuFileBatchIOSetUp(Batch** batch, unsigned capacity) {
  return capacity > BATCH_LIMIT ? Status{5030} : (*batch = new Batch, Status{});
}
Status cuFileBatchIOSubmit(Batch* batch, unsigned count, const Entry* entries, unsigned) {
  if (count > BATCH_LIMIT || !batch->empty()) return {5037};
  if ((buffersInUse += count) > HOST_BUFFERS) abort(); // The real one waits for ever.
  usleep(2000);
  for (const Entry* e = entries; e < entries + count; e++) {
    if (e->mode != 1) return {5022};
    ssize_t result = transfer(e->opcode, e->handle, e->base, e->size, e->offset, e->baseOffset);
    batch->push_back({e->cookie, result < 0 ? 0x40 : 0x10, result});
  }
  return {};
}
// A few at a time, last first.
Status cuFileBatchIOGetStatus(Batch* batch, unsigned, unsigned* count, Event* events, void*) {
  for (*count = 0; *count < 3 && !batch->empty(); batch->pop_back())
    events[(*count)++] = batch->back();
  return buffersInUse -= *count, Status{};
}
Status cuFileBatchIOCancel(Batch*) { return told(__func__); }
void cuFileBatchIODestroy(Batch* batch) { delete batch; }

Status cuFileGetStatsLevel(int* level) { return *level = statsLevel, Status{}; }
Status cuFileSetStatsLevel(int level) { return statsLevel = level, Status{}; }
Status cuFileStatsStart() { return isCounting = true, Status{}; }
Status cuFileStatsStop() { return isCounting = false, Status{}; }
Status cuFileGetStatsL3(uint64_t* words) {
  words[1024 / 8] = isCounting;
  words[(1032 + (is("unsupported-disk") ? 72 : 64)) / 8] = reads;
  return {statsLevel == 3 ? 0 : 5022};
}
}
