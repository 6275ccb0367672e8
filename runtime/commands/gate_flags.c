#include "commands/gate_flags.h"

#include <string.h>
#include <strings.h>

#include "analysis/acceptance.h"
#include "base/text.h"
#include "fetch/git.h"
#include "recipe/schema.h"

#define TRAILER "Tare-Accept:"

const Flag COMPARISON_FLAGS[] = {
    {"fail-on", 0, TAKES_VALUE, "worse,missing", "exit with 4 on any of worse, inconclusive and missing"},
    {"threshold", 0, TAKES_VALUE, "PERCENT", "the least change that matters (default: 2%)"},
    {"metric", 0, TAKES_VALUE, "NAME", "judge this metric; may be repeated"},
    {"accept", 0, TAKES_VALUE, "PATTERN=+30%", "let these cases be worse by up to so much; may be repeated"},
    {0},
};

const Flag DRIFT_FLAGS[] = {
    {"drift", 0, TAKES_VALUE, "PERCENT", "how far the machine may have moved between stored runs (default: 50%)"},
    {0},
};

/* The plan checks these too, but could not name the flag. */
static bool put_checked(Invocation *invocation, Value *compare, const char *flag, const char *key, const Value *given) {
    if (!flag_is_given(invocation, flag)) return true;
    Value *settings = value_map(invocation->arena);
    value_put(compare, key, given);
    value_put(settings, "compare", compare);
    return shape_check(invocation->arena, &SETTINGS_SHAPE, settings, "", &invocation->error) ||
           error_prefix(&invocation->error, "--%s: ", flag);
}

Value *read_comparison_flags(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Value *compare = value_map(arena);
    const Value *fail_on = value_text(arena, value_to_text(arena, flag_list(invocation, "fail-on")));
    bool ok = put_checked(invocation, compare, "fail-on", "fail_on", fail_on) &&
              put_checked(invocation, compare, "threshold", "threshold", flag_last(invocation, "threshold")) &&
              put_checked(invocation, compare, "metric", "metrics", flag_list(invocation, "metric")) &&
              put_checked(invocation, compare, "drift", "drift", flag_last(invocation, "drift"));
    return ok ? compare : NULL;
}

bool accept_by_flags(Invocation *invocation, Run *run) {
    const Value *given = flag_list(invocation, "accept");
    for (size_t i = 0; i < given->length; i++)
        if (!acceptance_add(invocation->arena, run, value_at(given, i)->text, "--accept", &invocation->error))
            return error_prefix(&invocation->error, "--accept: ");
    return true;
}

/* Any line counts, since a squashed merge leaves the trailers of its commits in the middle of its message. */
static void accept_by_message(Arena *arena, Run *run, const char *source, const char *message) {
    for (const char *line = message; *line; line += strcspn(line, "\n")) {
        line += strspn(line, "\n \t");
        if (strncasecmp(line, TRAILER, strlen(TRAILER)) != 0) continue;
        const char *start = line + strlen(TRAILER);
        start += strspn(start, " \t");
        size_t length = strcspn(start, "\r\n");
        while (length && strchr(" \t", start[length - 1])) length--;
        Error error;
        if (!acceptance_add(arena, run, arena_bytes(arena, start, length), source, &error))
            warnings_add(run->warnings,
                         arena_format(arena, "the %s of %s is ignored: %s", TRAILER, source, error.message));
    }
}

static void accept_in_range(Arena *arena, const Plan *plan, Run *run, const char *control, const char *treatment) {
    if (!control) return;
    /* A baseline's commit may be unknown here, and then there is nothing between it and this one. */
    Error unused;
    const char *entry = GIT(arena, plan->recipe.directory, &unused, "log", "-z", "--no-show-signature",
                            "--format=%H%n%B", "--regexp-ignore-case", "--grep", TRAILER, "--end-of-options",
                            arena_format(arena, "%s..%s", control, treatment ? treatment : "HEAD"), "--");
    for (; entry && *entry; entry += strlen(entry) + 1)
        accept_by_message(arena, run, arena_format(arena, "commit %.8s", entry), entry);
}

void accept_by_trailers(Arena *arena, const Plan *plan, Run *run) {
    /* A resumed run has taken them already, and the branch may have moved since. */
    if (run->row) return;
    if (plan->request.against)
        accept_in_range(arena, plan, run, run_revision(run, plan->variants[0].name),
                        run_revision(run, plan->variants[1].name));
    else accept_in_range(arena, plan, run, value_get_text(value_get(run->environment, "baseline"), "commit"), NULL);
}
