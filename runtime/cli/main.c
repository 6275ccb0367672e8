#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/message.h"
#include "base/secrets.h"
#include "cli/cli.h"

int main(int count, char **arguments) {
    /* If one of the three streams is closed, the store would be opened in its place and printed into. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) != stream) return EXIT_SYSTEM;
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters; numbers stay in the "C" locale */
    mallopt(M_TOP_PAD, 4 << 20);    /* arenas come and go, and each would otherwise be a system call */
    secrets_add_credentials();
    interrupt_prepare();
    interrupt_defer(0);

    Arena *arena = arena_new();
    const char *run_id;
    int exit_code = count ? cli_run((const char *const *)arguments + 1, NULL, arena, &run_id) : EXIT_INPUT;
    arena_free(arena);
    Error error;
    if (fflush(stdout) != 0 && errno != EPIPE && !fail_system(&error, "cannot write to standard output: %m"))
        return error_print(&error);
    return exit_code;
}
