#include "analysis/history.h"

#include "cli/command.h"

static int run(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Error *error = &invocation->error;
    HistoryChoice choice = {patterns_compile(arena, invocation->words, error), flag_pairs(invocation, "label"),
                            flag_list(invocation, "metric")};
    Store *store = choice.patterns ? store_open(invocation->workspace, false, error) : NULL;
    const Value *history = store ? history_read(store, choice, arena, error) : NULL;
    store_close(store);
    const Value *arguments[] = {history, value_flag(arena, flag_text(invocation, "json")), NULL};
    bool ok = history && script_call(invocation_script(invocation), "tare.internal.history", "show", arguments, NULL,
                                     arena, error);
    return ok ? 0 : invocation_fail(invocation);
}

static const Flag FLAGS[] = {
    {"label", 0, TAKES_PAIR, "KEY=VALUE", "only runs with this label; may be repeated"},
    {"metric", 0, TAKES_VALUE, "NAME", "only this metric; may be repeated"},
    {"json", 0, TAKES_NOTHING, NULL, "as JSON, for scripts"},
    {0},
};

const CommandLine HISTORY_COMMAND = {
    .name = "history",
    .usage = "[PATTERN...]",
    .summary = "Show each metric over the stored runs, and where it changed",
    .details = "A PATTERN is as for `tare run`. Steps of 2% or more are listed, once there are 10 runs.\n"
               "Runs labelled `bisect` are left out unless --label asks for them.\n",
    .examples = "  tare history\n"
                "  tare history Gzip.compress --metric wall_time --label branch=main\n",
    .flags = {FLAGS},
    .max_words = SIZE_MAX,
    .run = run,
};
