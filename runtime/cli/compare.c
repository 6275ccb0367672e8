#include "analysis/stored.h"
#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "cli/reporting.h"

static int compare(Invocation *invocation, Store *store) {
    const char *fail_on = flag_text(invocation, "fail-on");
    if (fail_on && !text_equal(fail_on, "worse")) {
        fail_input(&invocation->error, "--fail-on must be \"worse\", but is \"%s\"", fail_on);
        return invocation_fail(invocation);
    }
    Run treatment;
    if (!stored_compare(store, value_at(invocation->words, 0)->text, value_at(invocation->words, 1)->text, fail_on,
                        invocation->arena, &treatment, &invocation->error))
        return invocation_fail(invocation);
    if (treatment.source)
        script_set_directory(invocation_script(invocation), path_directory(invocation->arena, treatment.source));
    if (!load_reporters(invocation, NULL, &(Audience){0})) return invocation_fail(invocation);
    invocation->run_id = treatment.id;
    if (!script_report(invocation_script(invocation), store, &treatment) || treatment.lacks_verdict) return EXIT_SYSTEM;
    if (treatment.fails_on_verdict) message("tare: run %.8s: a comparison came out worse", treatment.id);
    return treatment.fails_on_verdict ? EXIT_WORSE : 0;
}

static int run(Invocation *invocation) {
    Store *store = store_open(invocation->workspace, false, &invocation->error);
    int exit_code = store ? compare(invocation, store) : invocation_fail(invocation);
    store_close(store);
    return exit_code;
}

static const Flag FLAGS[] = {
    {"fail-on", 0, TAKES_VALUE, "worse", "exit with 4 if a comparison comes out worse"},
    {0},
};

const CommandLine COMPARE_COMMAND = {
    .name = "compare",
    .usage = "RUN RUN",
    .summary = "Compare two stored runs, the control first",
    .details =
        "One run a side gives a ratio, and a verdict only for `exact` metrics. If both are label=value, and five\n"
        "or more runs have each label, all of those are compared. `tare run --against REV` is surer.\n",
    .examples = "  tare compare latest~1 latest\n"
                "  tare compare branch=main branch=faster --fail-on worse -r markdown\n",
    .flags = {FLAGS, REPORTER_FLAGS},
    .min_words = 2,
    .max_words = 2,
    .run = run,
};
