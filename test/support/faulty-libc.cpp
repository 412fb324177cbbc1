// Preloaded, it makes colfeed's own file calls misbehave as FAULTS lists. Node's go by other names.
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

extern "C" int usleep(unsigned);

#define REAL(name) ((decltype(&name))dlsym(RTLD_NEXT, #name))
const off_t BAD_OFFSET = 1000000;
const int O_DIRECT_FLAG = 040000;

static bool has(const char* fault) { return strstr(getenv("FAULTS") ?: "", fault); }

// Shortens the call, or returns the errno that it fails with.
static int meddle(size_t& size, off_t offset) {
  if (has("slow")) usleep(20000);
  if (has("short") && rand() % 4 == 0) return EINTR;
  if (has("short")) size = size / 2 + 1 < size ? size / 2 + 1 : size;
  if (!has("bad-block") && !has("full")) return 0;
  if (offset == BAD_OFFSET || (has("full") && offset > BAD_OFFSET))
    return has("full") ? ENOSPC : EIO;
  if (offset < BAD_OFFSET && offset + (off_t)size > BAD_OFFSET) size = BAD_OFFSET - offset;
  return 0;
}

extern "C" {
ssize_t pread(int fd, void* to, size_t size, off_t offset) {
  int error = meddle(size, offset);
  return error ? (errno = error, -1) : REAL(pread)(fd, to, size, offset);
}
ssize_t pwrite(int fd, const void* from, size_t size, off_t offset) {
  int error = meddle(size, offset);
  return error ? (errno = error, -1) : REAL(pwrite)(fd, from, size, offset);
}
ssize_t preadv2(int fd, const void* vectors, int count, off_t offset, int flags) {
  return has("cold") ? (errno = EAGAIN, -1) : REAL(preadv2)(fd, vectors, count, offset, flags);
}
int open64(const char* path, int flags, int mode) {
  if (has("no-direct") && flags & O_DIRECT_FLAG) return errno = EINVAL, -1;
  return REAL(open64)(path, flags, mode);
}
int access(const char* path, int mode) {
  if (strcmp(path, "/proc/driver/nvidia-fs") == 0)
    return has("nvidia-fs") ? 0 : (errno = ENOENT, -1);
  if (strcmp(path, "/run/udev") == 0) return has("udev") ? 0 : (errno = ENOENT, -1);
  return REAL(access)(path, mode);
}
}
