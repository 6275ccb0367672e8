#include "base/clock.h"
#include "commands/backfill.h"
#include "commands/commands.h"
#include "commands/gate_flags.h"
#include "commands/planning.h"
#include "commands/reporting.h"
#include "commands/running.h"

static int run(Invocation *invocation) {
    double start = clock_seconds();
    const Value *words = value_to_texts(invocation->arena, invocation->words);
    const char *path = take_recipe_path(invocation), *resumed = flag_text(invocation, "resume");
    bool has_range = flag_is_given(invocation, "commits");
    if (has_range ? resumed != NULL : flag_is_given(invocation, "every")) {
        fail_input(&invocation->error,
                   has_range ? "to go on with --commits, give it again without --resume" : "--every needs --commits");
        return invocation_fail(invocation);
    }
    if (resumed) return resume_run(invocation, resumed, path);
    Recipe recipe;
    if (!load_recipe(invocation, path, &recipe)) return invocation_fail(invocation);
    if (has_range) return run_commits(invocation, &recipe, words);
    return run_recipe(invocation, &recipe, invocation->words, start);
}

static const Flag FLAGS[] = {
    {"against", 0, TAKES_VALUE, "REV", "compare the working tree with this git revision; REV... is the merge base"},
    {"at", 0, TAKES_VALUE, "REV", "take this revision in place of the working tree; with --against, . is a copy of it"},
    {"commits", 0, TAKES_VALUE, "A..B", "make a run of each of these commits that has none yet"},
    {"every", 0, TAKES_VALUE, "N", "with --commits: only every Nth, counted back from the newest"},
    {"rebuild", 0, TAKES_NOTHING, NULL, "drop the kept builds of the revisions"},
    {"baseline", 0, TAKES_VALUE, "RUN", "hold this run against a stored one and those before it"},
    {"no-golden", 0, TAKES_NOTHING, NULL, "leave out the checks against golden runs, so as to record one"},
    {"resume", 0, TAKES_MAYBE_RUN, "[RUN]", "run only the trials that a stored run lacks (default: latest)"},
    {0},
};

const Subcommand RUN_COMMAND = {
    .name = "run",
    .usage = "[RECIPE] [PATTERN...]",
    .summary = "Run a recipe, store the run and report it",
    .details = "RECIPE is YAML, JSON or Lua (default: tare.yaml). A PATTERN is Class, Class.method, a case id,\n"
               "Class.filter:REGEX or filter:REGEX; the regex is matched at the start of the method's name.\n",
    .examples = "  tare run\n"
                "  tare run compression.yaml 'Gzip.filter:(de)?compress' --where level=9\n"
                "  tare run --trials 30 --label branch=main -r table -r json=result.json\n"
                "  tare run --against main... --fail-on worse,missing\n"
                "  tare run --resume\n",
    .flags = {SELECTION_FLAGS, SETTING_FLAGS, MEASURING_FLAGS, RUNNING_FLAGS, FLAGS, COMPARISON_FLAGS, DRIFT_FLAGS,
              REPORTER_FLAGS},
    .max_words = SIZE_MAX,
    .run = run,
};
