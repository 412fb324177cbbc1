// A stand-in for libcuda.so.1, so that the CUDA device's host code runs without a GPU. Kernels come
// from GPU-width host builds, stored under the GPU's file names. FAKE_FAULT picks something to go
// wrong, and FAKE_LOG lists on stderr the calls that would synchronize a real device.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>

static bool fault(const char* name) {
  const char* chosen = getenv("FAKE_FAULT");
  return chosen && strcmp(chosen, name) == 0;
}

typedef void (*Kernel)(void* slots, unsigned first, unsigned past, unsigned blocks);
static thread_local void* current;
static int lastingError;
static int needsContext() { return lastingError ? lastingError : current ? 0 : 201; }
static void synchronizes(const char* call) {
  if (getenv("FAKE_LOG")) fprintf(stderr, "%s\n", call);
}

// An allocation in whole blocks is a file, so that another process can open it.
struct IpcHandle {
  int pid, fd;
  size_t bytes;
  char rest[48];
};
static constexpr size_t BLOCK_BYTES = 2 << 20;
static std::map<void*, IpcHandle> mapped;
static std::mutex mappedLock;

static void* mapFile(int fd, size_t bytes) {
  void* address = mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  std::lock_guard<std::mutex> locked(mappedLock);
  mapped[address] = {getpid(), fd, bytes};
  return address;
}

static bool unmapFile(void* address) {
  std::lock_guard<std::mutex> locked(mappedLock);
  auto entry = mapped.extract(address);
  if (entry) munmap(address, entry.mapped().bytes), close(entry.mapped().fd);
  return !entry.empty();
}

static void* allocate(size_t bytes) {
  if (bytes % BLOCK_BYTES) return aligned_alloc(256, bytes);
  int fd = memfd_create("fake-gpu", MFD_CLOEXEC);
  if (ftruncate(fd, bytes) != 0) abort();
  // The driver does not clear memory either.
  return memset(mapFile(fd, bytes), 0xa5, bytes < 4 * BLOCK_BYTES ? bytes : 0);
}

extern "C" {
int cuInit(unsigned) { return fault("mismatch") ? 803 : fault("no-gpu") ? 100 : 0; }
int cuDriverGetVersion(int* version) { return *version = 12020, 0; }
int cuGetErrorString(int, const char** text) { return *text = "a fake failure", 0; }
int cuDeviceGetCount(int* count) { return *count = fault("two-gpus") ? 2 : 1, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char* name, int length, int) { return snprintf(name, length, "Fake GPU"), 0; }
int cuDeviceGetAttribute(int* value, int attribute, int) {
  if (attribute == 91) return *value = !fault("unreachable-pinned"), 0;
  return *value = attribute == 75 ? (fault("old") ? 5 : 9) : attribute == 16, 0;
}
int cuDeviceGetUuid_v2(char* uuid, int device) { return memset(uuid, 0xf0 + device, 16), 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = 1ul << 32, 0; }
int cuDevicePrimaryCtxRetain(size_t* context, int device) {
  return *context = 1 + device, fault("busy") ? 46 : 0;
}
int cuDevicePrimaryCtxRelease_v2(int) { return 0; }
int cuCtxSetCurrent(void* context) { return current = context, 0; }
int cuCtxPushCurrent_v2(void* context) { return current = context, 0; }
int cuCtxPopCurrent_v2(void**) { return current = 0, 0; }
int cuCtxSynchronize() { return synchronizes(__func__), needsContext(); }
int cuMemAlloc_v2(void** address, size_t bytes) {
  synchronizes(__func__);
  return fault("full") ? 2 : (*address = allocate(bytes), needsContext());
}
int cuMemFree_v2(void* address) {
  if (!unmapFile(address)) free(address);
  return synchronizes(__func__), 0;
}
int cuIpcGetMemHandle(IpcHandle* handle, void* address) {
  std::lock_guard<std::mutex> locked(mappedLock);
  return mapped.count(address) ? (*handle = mapped[address], needsContext()) : 1;
}
int cuIpcOpenMemHandle_v2(void** address, IpcHandle handle, unsigned) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", handle.pid, handle.fd);
  int fd = open(path, O_RDWR);
  return fd < 0 ? 400 : (*address = mapFile(fd, handle.bytes), needsContext());
}
int cuIpcCloseMemHandle(void* address) { return unmapFile(address) ? needsContext() : 1; }
int cuMemHostRegister_v2(void*, size_t, unsigned) { return synchronizes(__func__), needsContext(); }
int cuMemHostUnregister(void*) { return synchronizes(__func__), 0; }
int cuMemcpyAsync(void* to, void* from, size_t bytes, void*) {
  return memcpy(to, from, bytes), needsContext();
}
int cuStreamCreateWithPriority(size_t* stream, unsigned, int) {
  return *stream = 3, needsContext();
}
int cuStreamQuery(void*) { return needsContext(); }
int cuStreamWaitEvent(void*, void*, unsigned) { return needsContext(); }
int cuEventSynchronize(void*) { return fault("copy") ? lastingError = 700 : needsContext(); }
int cuStreamDestroy_v2(void*) { return 0; }
int cuEventCreate(size_t* event, unsigned) { return *event = 4, needsContext(); }
int cuEventRecord(void*, void*) { return 0; }
int cuEventQuery(void*) { return rand() % 2 ? 600 : lastingError; }
int cuEventDestroy_v2(void*) { return 0; }
int cuModuleLoad(void** module, const char* path) {
  synchronizes(__func__);
  return (*module = dlopen(path, RTLD_NOW)) ? needsContext() : 200;
}
int cuModuleGetFunction(void** kernel, void* module, const char* name) {
  char symbol[100];
  snprintf(symbol, sizeof symbol, "run_%s", name);
  return (*kernel = dlsym(module, symbol)) ? 0 : 500;
}
int cuModuleUnload(void*) { return 0; }
int cuLaunchKernel(Kernel kernel, unsigned blocks, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned, void*, void** parameters, void**) {
  if (fault("launch")) return 701;
  if (fault("kernel")) return lastingError = 700, 0; // A fault shows only in later calls.
  return kernel(parameters[0], 0, blocks, blocks), needsContext();
}
}
