// A stand-in for libcuda.so.1, so that the CUDA device's host code runs without a GPU. Kernels come
// from GPU-width host builds, stored under the GPU's file names. FAKE_FAULT picks something to go
// wrong, and FAKE_LOG lists on stderr the calls that would synchronize a real device.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = 1ul << 32, 0; }
int cuDevicePrimaryCtxRetain(size_t* context, int device) {
  return *context = 1 + device, fault("busy") ? 46 : 0;
}
int cuDevicePrimaryCtxRelease_v2(int) { return 0; }
int cuCtxSetCurrent(void* context) { return current = context, 0; }
int cuCtxSynchronize() { return synchronizes(__func__), needsContext(); }
int cuMemAlloc_v2(void** address, size_t bytes) {
  synchronizes(__func__);
  return fault("full") ? 2 : (*address = aligned_alloc(256, bytes), needsContext());
}
int cuMemFree_v2(void* address) { return synchronizes(__func__), free(address), 0; }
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
