#include "process/scratch.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

bool scratch_open(Scratch *scratch, const char *content, size_t length, Error *error) {
    scratch->descriptor = memfd_create("scratch", MFD_CLOEXEC);
    snprintf(scratch->path, sizeof scratch->path, "/proc/%d/fd/%d", getpid(), scratch->descriptor);
    return (scratch->descriptor >= 0 && write_all(scratch->descriptor, content, length)) ||
           fail_system(error, "cannot make a file in memory: %m");
}

void scratch_close(Scratch *scratch) {
    if (scratch->descriptor > 0) close(scratch->descriptor);
    *scratch = (Scratch){0};
}
