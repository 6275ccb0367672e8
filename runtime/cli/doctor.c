#include <stdlib.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/units.h"
#include "cli/cli.h"

enum { DEFAULT_SECONDS = 5, MOST_SECONDS = 600 };

static bool read_duration(Invocation *invocation, double *seconds) {
    const char *text = flag_text(invocation, "duration");
    return !text || (units_parse(text, "s", seconds) && *seconds > 0 && *seconds <= MOST_SECONDS) ||
           fail_input(&invocation->error, "--duration must be above 0 and at most %dmin, as in 30s, but is \"%s\"",
                      MOST_SECONDS / 60, text);
}

static int run(Invocation *invocation) {
    Arena *arena = invocation->arena;
    double seconds = DEFAULT_SECONDS;
    if (!read_duration(invocation, &seconds)) return invocation_fail(invocation);
    const char *given = getenv("TMPDIR"), *parent = given && *given ? given : "/tmp";
    char *workspace = path_join(arena, parent, "tare-doctor-XXXXXX");
    interrupt_defer(1); /* so that the workspace is removed after Ctrl-C too */
    if (!mkdtemp(workspace)) {
        fail_system(&invocation->error, "cannot make a temporary workspace in %s: %m", parent);
        return invocation_fail(invocation);
    }
    const Value *arguments[] = {value_text(arena, workspace), value_number(arena, seconds), NULL};
    const Value *exit_code = script_call(invocation_script(invocation), "tare.internal.doctor", "command", arguments,
                                         NULL, arena, &invocation->error);
    directory_remove(workspace);
    interrupt_defer(0);
    return exit_code ? (int)exit_code->number : invocation_fail(invocation);
}

static const Flag FLAGS[] = {
    {"duration", 0, TAKES_VALUE, "DURATION", "about how long to measure for, up to 10min (default: 5s)"},
    {0},
};

const Subcommand DOCTOR_COMMAND = {
    .name = "doctor",
    .usage = "",
    .summary = "Name this machine's sources of noise, and measure what it can resolve",
    .details = "It changes nothing on the machine, and stores nothing in the workspace.\n",
    .examples = "  tare doctor\n"
                "  tare doctor --duration 1min\n",
    .flags = {FLAGS},
    .run = run,
};
