#include "commands/commands.h"
#include "commands/reporting.h"

static int run(Invocation *invocation) {
    const char *reference = invocation->words->length ? value_at(invocation->words, 0)->text : "latest";
    return report_stored_run(invocation, reference, &(ResultOptions){.purpose = RESULT_OF_REPORT});
}

const Subcommand REPORT_COMMAND = {
    .name = "report",
    .usage = "[RUN]",
    .summary = "Report a stored run again",
    .details = "RUN is an id or a unique start of one, `latest` (the default), or label=value for the newest such.\n"
               "~N after any of them goes N runs back.\n",
    .examples = "  tare report\n"
                "  tare report latest~1 -r markdown=report.md\n"
                "  tare report branch=main -r slowest.lua -O slowest.count=3\n",
    .flags = {REPORTER_FLAGS},
    .max_words = 1,
    .run = run,
};
