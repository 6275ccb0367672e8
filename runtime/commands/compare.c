#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "commands/commands.h"
#include "commands/gate_flags.h"
#include "commands/import.h"
#include "commands/reporting.h"

/* A stored run comes first, so that a file called `latest` changes nothing. A name as short as `a` starts an id
   only by chance. */
static bool names_file(Store *store, const char *word, Arena *arena) {
    if (!text_equal(word, "-") && (file_size(word) < 0 || file_is_directory(word))) return false;
    Run run;
    Error unused;
    return strlen(word) < 4 || !store_find_run(store, word, NULL, arena, &run, &unused);
}

/* The files go into a store in memory, and the request then names their runs. */
static bool import_files(Invocation *invocation, UnpairedRequest *request) {
    if (!import_check_format(invocation)) return false;
    invocation->result_store = store_open_private(invocation->workspace, &invocation->error);
    if (!invocation->result_store) return false;
    store_close_with(invocation->arena, invocation->result_store);

    /* A log's case is named by its file, so both files get one title, to be matched by. */
    const char *title = path_stem(invocation->arena, request->treatment);
    request->control_name = request->control;
    request->treatment_name = request->treatment;
    request->control = import_into_memory(invocation, invocation->result_store, request->control_name, title);
    if (!request->control) return false;
    request->treatment = import_into_memory(invocation, invocation->result_store, request->treatment_name, title);
    return request->treatment;
}

static int compare_runs(Invocation *invocation, Store *store, UnpairedRequest request) {
    Run treatment;
    if (!store_find_run(store, request.treatment, NULL, invocation->arena, &treatment, &invocation->error))
        return invocation_fail(invocation);
    /* What the run accepted was meant for its own control, and not for this one. */
    treatment.environment = value_without(invocation->arena, treatment.environment, "accept");
    if (!accept_by_flags(invocation, &treatment)) return invocation_fail(invocation);
    ResultOptions options = {.purpose = RESULT_OF_COMPARE, .unpaired = request};
    return report_run(invocation, store, &treatment, &options);
}

static int compare_words(Invocation *invocation, Store *store, UnpairedRequest request) {
    bool is_control_file = names_file(store, request.control, invocation->arena);
    bool is_treatment_file = names_file(store, request.treatment, invocation->arena);
    if (!is_control_file && !is_treatment_file) return compare_runs(invocation, store, request);
    if (is_control_file != is_treatment_file) {
        fail_input(&invocation->error, "%s is a file, but %s is not; give two files or two stored runs",
                   is_control_file ? request.control : request.treatment,
                   is_control_file ? request.treatment : request.control);
        error_hint(&invocation->error, "`tare import FILE` stores a file as a run");
        return invocation_fail(invocation);
    }
    if (!import_files(invocation, &request)) return invocation_fail(invocation);
    return compare_runs(invocation, invocation->result_store, request);
}

static int run(Invocation *invocation) {
    UnpairedRequest request = {.control = value_at(invocation->words, 0)->text,
                               .treatment = value_at(invocation->words, 1)->text,
                               .overrides = read_comparison_flags(invocation)};
    if (!request.overrides) return invocation_fail(invocation);
    Value *patterns = value_list(invocation->arena);
    for (size_t i = 2; i < invocation->words->length; i++) value_push(patterns, value_at(invocation->words, i));
    request.patterns = patterns;
    Store *store = store_open(invocation->workspace, false, &invocation->error);
    if (!store) return invocation_fail(invocation);
    int exit_code = compare_words(invocation, store, request);
    store_close(store);
    return exit_code;
}

static const Flag FILE_FLAGS[] = {
    {"format", 'f', TAKES_VALUE, "NAME", "the files' format (default: detected for each)"},
    {"with", 0, TAKES_PAIR, "KEY=VALUE", "an option of the format"},
    {0},
};

const Subcommand COMPARE_COMMAND = {
    .name = "compare",
    .usage = "(RUN RUN | FILE FILE) [PATTERN...]",
    .summary = "Compare two stored runs or two result files, the control first",
    .details = "The machine may have moved between two runs, so a verdict needs a change past --drift. If both are\n"
               "label=value, and five or more runs have each label, all of those are compared. Files are read as by\n"
               "`tare import`, and nothing is stored. `tare run --against REV` is surer than any of these.\n",
    .examples = "  tare compare latest~1 latest\n"
                "  tare compare old.txt new.txt 'filter:.*Decode' --drift 0%\n"
                "  tare compare branch=main branch=faster --fail-on worse -r markdown\n",
    .flags = {COMPARISON_FLAGS, DRIFT_FLAGS, FILE_FLAGS, REPORTER_FLAGS},
    .min_words = 2,
    .max_words = SIZE_MAX,
    .run = run,
};
