#include "cli/cli.h"

static void apply_flags(const Invocation *invocation, Run *run) {
    const char *note = flag_text(invocation, "note");
    if (note) run->note = note;
    if (flag_is_given(invocation, "no-note")) run->note = NULL;
    const Value *labels = flag_text_pairs(invocation, "label");
    for (size_t i = 0; i < labels->length; i++) {
        const char *key = value_key_at(labels, i)->text;
        if (*value_at(labels, i)->text) value_put(run->labels, key, value_at(labels, i));
        else run->labels = value_without(invocation->arena, run->labels, key);
    }
}

static bool edit_run(Invocation *invocation, Store *store) {
    Error *error = &invocation->error;
    Run run;
    /* A live run would write its own labels and note back when it ends. */
    if (!store_find_idle_run(store, value_at(invocation->words, 0)->text, invocation->arena, &run, error)) return false;
    apply_flags(invocation, &run);
    return store_annotate_run(store, &run, error);
}

static int run(Invocation *invocation) {
    Error *error = &invocation->error;
    if (!flag_is_given(invocation, "note") && !flag_is_given(invocation, "no-note") &&
        !flag_is_given(invocation, "label")) {
        fail_input(error, "edit needs --note, --no-note or --label");
        return invocation_fail(invocation);
    }
    Store *store = store_open_existing(invocation->workspace, error);
    bool ok = store && store_end(store, store_begin(store, error) && edit_run(invocation, store), error);
    store_close(store);
    return ok ? 0 : invocation_fail(invocation);
}

static const Flag FLAGS[] = {
    {"note", 0, TAKES_VALUE, "TEXT", "give the run this note, in place of any that it has"},
    {"no-note", 0, TAKES_NOTHING, NULL, "take its note away"},
    {"label", 0, TAKES_PAIR, "KEY=VALUE", "set a label; KEY= takes it away"},
    {0},
};

const Subcommand EDIT_COMMAND = {
    .name = "edit",
    .usage = "RUN",
    .summary = "Change a stored run's note or labels",
    .details = "`runs`, `history` and the dashboard show notes.\n",
    .examples = "  tare edit latest --note 'new driver' --label golden=1\n",
    .flags = {FLAGS},
    .min_words = 1,
    .max_words = 1,
    .run = run,
};
