#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "cli/cli.h"
#include "plan/pattern.h"

typedef struct {
    Patterns *patterns;
    Nearest nearest;
    Arena *arena;
    Value *shown; /* paths: a class's hooks have one log, and children share their parent's */
    bool has_devices;
} Viewer;

static bool show_log(Viewer *viewer, const char *path, const char *heading, Error *error) {
    if (!path || value_get(viewer->shown, path)) return true;
    value_put(viewer->shown, path, NULL);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        message("tare: warning: %s: cannot read %s: %m", heading, path);
        return true;
    }
    Buffer line = {0};
    text_add_printable(&line, heading, strlen(heading), false);
    const char *title = arena_format(viewer->arena, "==> %s <==\n", buffer_finish(&line, viewer->arena));
    bool ok = write_stream(STDOUT_FILENO, title, strlen(title), error);
    char piece[64 * 1024], last = '\n';
    for (ssize_t got; ok && (got = read(descriptor, piece, sizeof piece)) > 0; last = piece[got - 1])
        ok = write_stream(STDOUT_FILENO, piece, (size_t)got, error);
    close(descriptor);
    return ok && (last == '\n' || write_stream(STDOUT_FILENO, "\n", 1, error));
}

static bool show_case(Viewer *viewer, const Case *subject, Arena *arena, Error *error) {
    const char *name = variant_label(arena, subject->id, subject->variant);
    if (viewer->has_devices) name = arena_format(arena, "%s on %s", name, subject->device);
    bool ok = show_log(viewer, subject->log, arena_format(arena, "%s, hooks", name), error);
    for (const Trial *trial = subject->trials; ok && trial < subject->trials + subject->trial_count; trial++) {
        const char *attempt = trial->attempt > 1 ? arena_format(arena, ", attempt %d", trial->attempt) : "";
        ok = show_log(
            viewer, trial->log,
            arena_format(arena, "%s, trial %d%s: %s", name, trial->number, attempt, status_name(trial->status)), error);
    }
    return ok;
}

static bool show_tree(void *context, CaseTree *tree, Error *error) {
    Viewer *viewer = context;
    for (const Case *subject = tree->cases; subject < tree->cases + tree->count; subject++) {
        bool matches;
        if (!patterns_match_method(viewer->patterns, subject->class_name, subject->method, &matches, error))
            return false;
        matches |= patterns_match_id(viewer->patterns, subject->id) || !patterns_count(viewer->patterns);
        if (viewer->nearest.wanted) nearest_offer(&viewer->nearest, arena_text(viewer->arena, subject->id));
        if (matches && !show_case(viewer, subject, tree->arena, error)) return false;
    }
    return true;
}

/* The first word is the run if there is one by that name, and otherwise a pattern. */
static bool show(Invocation *invocation, Store *store) {
    Arena *arena = invocation->arena;
    Error *error = &invocation->error;
    const Value *first = value_at(invocation->words, 0);
    Run stored;
    bool names_run = first && store_find_run(store, first->text, NULL, arena, &stored, error);
    bool is_no_pattern = first && strcspn(first->text, "=~") < strcspn(first->text, "[:.");
    if (!names_run && (is_no_pattern || !store_find_run(store, "latest", NULL, arena, &stored, error))) return false;
    Value *texts = value_list(arena);
    for (size_t i = names_run; i < invocation->words->length; i++) value_push(texts, value_at(invocation->words, i));
    Viewer viewer = {patterns_compile(arena, texts, error),
                     {.wanted = texts->length ? value_at(texts, 0)->text : NULL},
                     arena,
                     value_map(arena),
                     stored.devices->length > 1};
    if (!viewer.patterns || !store_each_case_tree(store, &stored, READ_TRIALS, show_tree, &viewer, error)) return false;
    const Value *unused = patterns_first_unused(viewer.patterns);
    if (!unused && !viewer.shown->length) message("tare: these trials printed nothing, or their output was discarded");
    if (!unused) return true;
    fail_input(error, "\"%s\" names no stored run, and no case of run %.8s", unused->text, stored.id);
    return nearest_hint(&viewer.nearest, error);
}

static int run(Invocation *invocation) {
    Store *store = store_open(invocation->workspace, false, &invocation->error);
    bool ok = store && show(invocation, store);
    store_close(store);
    return ok ? 0 : invocation_fail(invocation);
}

const Subcommand LOGS_COMMAND = {
    .name = "logs",
    .usage = "[RUN] [PATTERN...]",
    .summary = "Show what the trials of a stored run printed",
    .details = "RUN is as for `tare report`, and a PATTERN as for `tare run`.\n",
    .examples = "  tare logs\n"
                "  tare logs latest~1 'Gzip.compress[level=9]'\n",
    .max_words = SIZE_MAX,
    .run = run,
};
