#include "process/scratch.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/embedded.h"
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

const char *scratch_embedded(const char *name, Error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Scratch *made; /* one for each file */
    const Embedded *file = embedded_find(name), *end = EMBEDDED;
    while (end->name) end++;
    pthread_mutex_lock(&lock);
    if (!made) made = allocate((size_t)(end - EMBEDDED) * sizeof *made);
    Scratch *own = file ? &made[file - EMBEDDED] : NULL;
    bool ok = own ? own->descriptor > 0 || scratch_open(own, file->start, (size_t)(file->end - file->start), error)
                  : fail_system(error, "tare was built without %s", name);
    if (own && !ok) scratch_close(own);
    pthread_mutex_unlock(&lock);
    return ok ? own->path : NULL;
}
