/* Any bytes, in each profiler's format, give stacks or an error that names a cause. */
#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "profile/formats.h"

static void try_input(Arena *arena, const char *text, size_t length) {
    int file = memfd_create("profile", MFD_CLOEXEC);
    REQUIRE(file >= 0 && write_all(file, text, length));
    Part part = {.path = arena_format(arena, "/proc/self/fd/%d", file), .name = "the profile"};
    for (const char *const *format = PROFILE_FORMATS; *format; format++) {
        Error error = {0};
        REQUIRE(profile_read_trial(stacks_new(arena), *format, &part, 1, NULL, &error) || *error.message);
    }
    close(file);
}
