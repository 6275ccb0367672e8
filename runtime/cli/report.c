#include "analysis/stored.h"
#include "base/file.h"
#include "cli/reporting.h"

static int run(Invocation *invocation) {
    const char *reference = invocation->words->length ? value_at(invocation->words, 0)->text : "latest";
    Run stored;
    Store *store = store_open(invocation->workspace, false, &invocation->error);
    bool ok = store && store_find_run(store, reference, NULL, invocation->arena, &stored, &invocation->error);
    if (ok && stored.source)
        script_set_directory(invocation_script(invocation), path_directory(invocation->arena, stored.source));
    ok = ok && load_reporters(invocation, NULL, &(Audience){0}) &&
         stored_judge_by_baseline(store, invocation->arena, &stored, &invocation->error);
    if (ok) invocation->run_id = stored.id;
    int exit_code = !ok                                                            ? invocation_fail(invocation)
                    : script_report(invocation_script(invocation), store, &stored) ? 0
                                                                                   : EXIT_SYSTEM;
    store_close(store);
    return exit_code;
}

const CommandLine REPORT_COMMAND = {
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
