#include "base/text.h"
#include "commands/commands.h"
#include "commands/reporting.h"

static int run(Invocation *invocation) {
    const char *fail_on = flag_text(invocation, "fail-on");
    if (fail_on && !text_equal(fail_on, "worse")) {
        fail_input(&invocation->error, "--fail-on must be \"worse\", but is \"%s\"", fail_on);
        return invocation_fail(invocation);
    }
    UnpairedRequest request = {.control = value_at(invocation->words, 0)->text,
                               .treatment = value_at(invocation->words, 1)->text,
                               .fails_on_worse = fail_on != NULL};
    ResultOptions options = {.purpose = RESULT_OF_COMPARE, .unpaired = request};
    return report_stored_run(invocation, request.treatment, &options);
}

static const Flag FLAGS[] = {
    {"fail-on", 0, TAKES_VALUE, "worse", "exit with 4 if a comparison comes out worse"},
    {0},
};

const Subcommand COMPARE_COMMAND = {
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
