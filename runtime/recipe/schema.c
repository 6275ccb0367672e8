#include "recipe/schema.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "base/text.h"
#include "base/units.h"
#include "model/rules.h"
#include "scan/regex.h"
#include "stats/summary.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SCALAR_RULE(name) static const Value *name(Arena *arena, const Shape *shape, const Value *value, Error *error)

static const Value *as_number(Arena *arena, const Value *place, ValueKind kind, double number) {
    Value *value = value_number(arena, number);
    value->kind = kind;
    value_copy_place(value, place);
    return value;
}

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the rules share one signature */

SCALAR_RULE(any_scalar) { return value; }
SCALAR_RULE(some_text) {
    return value->kind != VALUE_NULL && value->text[strspn(value->text, " \t\r\n")] ? value : NULL;
}
SCALAR_RULE(one_word) { return text_index(value->text, shape->words) >= 0 ? value : NULL; }

SCALAR_RULE(flag) {
    for (size_t i = 0; shape->words[i]; i++)
        if (!strcasecmp(value->text, shape->words[i])) return as_number(arena, value, VALUE_FLAG, (double)(i % 2));
    return NULL;
}

SCALAR_RULE(count) {
    double number;
    bool fits =
        number_parse(value->text, &number) && number == floor(number) && number >= shape->minimum && number <= 1e9;
    return fits ? as_number(arena, value, VALUE_NUMBER, number) : NULL;
}

static const Value *quantity_in(Arena *arena, const Shape *shape, const Value *value, const char *unit) {
    double number;
    if (text_equal(value->text, "none")) return as_number(arena, value, VALUE_NULL, 0);
    bool fits = units_parse(value->text, unit, &number) && number >= shape->minimum && isfinite(number);
    return fits ? as_number(arena, value, VALUE_NUMBER, number) : NULL;
}

SCALAR_RULE(count_or_word) { return one_word(arena, shape, value, error) ? value : count(arena, shape, value, error); }

SCALAR_RULE(words_with_commas) { return fail_on_read(&(FailOn){0}, value->text) ? value : NULL; }

SCALAR_RULE(percentage) { /* the sign is required, since 2 and 0.02 could each mean 2% */
    double number;
    const char *rest = value->text + number_prefix(value->text, value->length, &number);
    return rest > value->text && number >= 0 && isfinite(number) && !strcmp(rest + strspn(rest, " "), "%") ? value
                                                                                                           : NULL;
}

SCALAR_RULE(duration) { return quantity_in(arena, shape, value, "s"); }
SCALAR_RULE(size) { return quantity_in(arena, shape, value, "B"); }

SCALAR_RULE(bound) { /* its unit is converted once the metric's is known */
    double number;
    const char *unit;
    return units_split(value->text, &number, &unit) && !strpbrk(unit, ",._") ? value : NULL;
}

SCALAR_RULE(checksum) {
    bool fits =
        (double)value->length == shape->minimum && strspn(value->text, "0123456789abcdefABCDEF") == value->length;
    return fits || strstr(value->text, "{{") ? value : NULL;
}

SCALAR_RULE(reduction) { return reduction_parse(value->text, &(Reduction){0}) ? value : NULL; }

SCALAR_RULE(regex) {
    Arena *scratch = arena_new();
    bool compiles = value->length && regex_compile(scratch, value->text, false, error);
    arena_free(scratch);
    return compiles ? value : NULL;
}

bool shape_is_choice(const Shape *shape) { return shape->scalar == one_word; }

static const Shape ANYTHING = {.accepts_anything = true};
static const Shape OPTIONS = {"a map of options", .member = &ANYTHING};
static const Shape SCALAR = {"text or a number", .scalar = any_scalar};
static const Shape TEXT = {"text", .scalar = some_text};
static const Shape OPTIONAL_TEXT = {"text", .scalar = some_text, .accepts_null = true};
static const Shape TEXTS = {"text, or a list of texts", .item = &TEXT, .wraps = true};
static const Shape FLAG = {"true or false", .scalar = flag, .words = WORDS("false", "true", "no", "yes", "off", "on")};
static const Shape COUNT = {"a whole number from 0 to 1e9", .scalar = count};
static const Shape SOME = {"a whole number from 1 to 1e9", .scalar = count, .minimum = 1};
static const Shape DURATION = {"a duration such as 90, 200ms or 5 min", .scalar = duration, .accepts_null = true};
static const Shape TIMEOUT = {"a duration above zero, such as 90, 200ms or 5 min, or none", .scalar = duration,
                              .minimum = 1e-9, .accepts_null = true};
static const Shape PERCENTAGE = {"a percentage, such as 2%", .scalar = percentage};
static const Field TRIALS_FIELDS[] = {
    {"min", &SOME, "The fewest trials. The default is 10."},
    {"max", &SOME, "The most trials. The default is 320."},
    {"precision", &PERCENTAGE,
     "A case that is not compared stops once the 95% interval of its median is this close to the median. The "
     "default is 1%."},
    {"budget", &TIMEOUT, "The time allowed for a case with all its sides. The default is 1 min."},
    {0},
};
static const Shape TRIALS = {"a whole number from 1 to 1e9, auto, or a map such as {min: 5, max: 200}",
                             .scalar = count_or_word, .words = WORDS("auto"), .minimum = 1, .fields = {TRIALS_FIELDS}};
static const Shape SIZE = {"a size such as 512MB or 16GiB, or none", .scalar = size, .minimum = 1,
                           .accepts_null = true};
static const Shape ORDER = {"cases or rounds", .scalar = one_word, .words = WORDS("cases", "rounds")};
static const Shape OUTPUT = {"keep, discard or auto", .scalar = one_word, .words = WORDS("keep", "discard", "auto")};
static const Shape EXPECT = {"pass or fail", .scalar = one_word, .words = WORDS("pass", "fail")};

static const Shape WORD_OR_WORDS = {"text, a number, or a list of those", .scalar = any_scalar, .item = &SCALAR};
static const Shape NAMED_VALUES = {"a map of names to values", .member = &WORD_OR_WORDS};
static const Shape COMBINATIONS = {"a list of maps of parameters", .item = &NAMED_VALUES, .wraps = true};
static const Shape AXIS = {"a list of values", "parameter", .item = &WORD_OR_WORDS, .wraps = true,
                           .needs_content = true};
static const Field COMBINATION_FIELDS[] = {
    {"exclude", &COMBINATIONS, "Drops every combination of the matrix that has these values."},
    {"include", &COMBINATIONS, "Adds these combinations to the matrix."},
    {0},
};
static const Shape MATRIX = {"a map of parameters to their values", .fields = {COMBINATION_FIELDS}, .member = &AXIS};

static const Field PARSER_FIELDS[] = {
    {"format", &TEXT, "The name of a format that `tare import` reads."},
    {"file", &TEXT, "A file to read in place of the command's output."},
    {"children", &FLAG, "With `false`, the figures belong to the trial itself and not to child cases."},
    {"optional", &FLAG, "With `true`, the trial passes even if the parser finds nothing."},
    {"with", &OPTIONS, "The format's options, such as the `marker` of `observer`."},
    {0},
};
static const Shape PARSER = {"a format, or a map with `format` and `file`", .scalar = some_text,
                             .fields = {PARSER_FIELDS}};
static const Shape PARSERS = {"a format, or a list of formats", .item = &PARSER, .wraps = true};
static const Shape COMMAND = {"a command: text, or a list of words", .scalar = some_text, .item = &SCALAR,
                              .needs_content = true};
static const Shape WRAP = {"words: text, or a list", .scalar = some_text, .item = &SCALAR, .accepts_null = true};
static const Field STEP_FIELDS[] = {
    {"run", &COMMAND, "The command."},
    {"host", &FLAG, "With `true`, the command runs on this machine even when the device is remote."},
    {"parse", &PARSERS, "The format in which to read this command's own output."},
    {"timeout", &TIMEOUT, "The time limit of this command."},
    {0},
};
static const Shape STEP = {"a command, or a map with `run`", .scalar = some_text, .item = &SCALAR,
                           .needs_content = true, .fields = {STEP_FIELDS}};
static const Shape STEPS = {"a list of commands", .item = &STEP, .needs_content = true};
static const Field HOOK_FIELDS[] = {
    {"steps", &STEPS, "Several commands in place of `run`. They run in order until one fails."},
    {0},
};
static const Shape HOOK = {
    "a command, or a map with `run` or `steps`", .scalar = some_text, .item = &SCALAR, .needs_content = true,
    .fields = {STEP_FIELDS, HOOK_FIELDS},        .accepts_null = true};

static const Shape REGEX = {"a regex", .scalar = regex};
static const Shape REDUCTION = {"mean, geomean, median, min, max, sum, first, last, count or a percentile such as p99",
                                .scalar = reduction, .words = REDUCTION_NAMES};
static const Shape REDUCTIONS = {
    "mean, geomean, median, min, max, sum, first, last, count, a percentile such as p99, or a list",
    .scalar = reduction, .words = REDUCTION_NAMES, .item = &REDUCTION, .needs_content = true};
static const Shape BOUND = {"a number, which may have a unit", .scalar = bound};
static const Field TARGET_FIELDS[] = {
    {"min", &BOUND, "The series must rise to this value."},
    {"max", &BOUND, "The series must fall to this value."},
    {0},
};
static const Shape TARGET = {"a map such as {max: 2}", "the target of", .fields = {TARGET_FIELDS}};
static const Shape REACH = {"a map such as {loss: {max: 2}}", .member = &TARGET};
static const Shape BETTER = {"lower or higher", .scalar = one_word, .words = WORDS("lower", "higher")};
static const Shape TYPE = {"number or text", .scalar = one_word, .words = WORDS("number", "text")};
static const Field METRIC_FIELDS[] = {
    {"match", &REGEX,
     "A PCRE2 regex that is tried once on each line of output. Its first group is the value. A group named `step` "
     "gives the value's step."},
    {"json", &TEXT,
     "A path into a JSON document, or into each line that is one: `a.b`, `runs[0].t` or `runs.*.t`. Indexes count "
     "from 0. A list gives a series."},
    {"expr", &TEXT, "A Lua expression over the trial's other metrics, `params`, `vars` and `math`."},
    {"file", &TEXT, "A file to read in place of the command's output."},
    {"unit", &TEXT,
     "Any text. Units of time, size, energy and power are converted and scaled, also within `MB/s` or `ns/op`."},
    {"better", &BETTER, "Which direction is an improvement. A metric that has it gets a verdict by default."},
    {"skip", &COUNT, "How many of the first values to leave out. The rest are kept as the sample's series."},
    {"reduce", &REDUCTIONS,
     "How a series gives the trial one value. The default is `mean`. A list gives one metric for each entry, such "
     "as `ttft_p50` and `ttft_p99`, and checks use those names."},
    {"step", &TEXT, "With `json`, the path of the values' steps."},
    {"reach", &REACH, "Makes the metric the first step at which another metric's series is inside a bound."},
    {"value", &TEXT, "With `reach`, the metric whose value at that step is taken in place of the step."},
    {"optional", &FLAG, "With `true`, a trial without the metric passes. With `reduce: count` it counts 0."},
    {"type", &TYPE, "With `text`, the metric is a word, by default the last one found."},
    {0},
};
static const Shape METRIC = {"a map such as {match: 'loss=(\\S+)'}", "metric", .fields = {METRIC_FIELDS}};
static const Shape METRICS = {"a map of names to metrics", .member = &METRIC};

static const Shape CHOICES = {"a list of the allowed values", .item = &SCALAR, .wraps = true, .needs_content = true};
static const Field CHECK_FIELDS[] = {
    {"min", &BOUND, "The lowest value allowed. With `against` it is relative to the golden value, as in -0.01."},
    {"max", &BOUND, "The highest value allowed. With `against` it is relative to the golden value, as in +10%."},
    {"in", &CHOICES, "The values allowed."},
    {"of", &REDUCTION, "Checks this statistic of the trials' values, in place of each trial or of the curve."},
    {"against", &TEXT,
     "The golden run: a file that `tare import` reads, or a stored run such as `golden=1`. A name with a dot or a "
     "slash, and without `=`, is a file."},
    {"within", &BOUND,
     "With `against`, the band on both sides: a share of the golden value, as in 5%, or an amount, as in 0.02 or "
     "3ms."},
    {0},
};
static const Shape CHECK = {"a map such as {max: 2.5}", "the check of", .fields = {CHECK_FIELDS}, .accepts_null = true};
static const Shape CHECKS = {"a map of metrics to their bounds", .member = &CHECK};

static const Shape THRESHOLDS = {"a map of metrics to percentages", .member = &PERCENTAGE};
#define FAIL_ON_WORDS WORDS("worse", "inconclusive", "missing", "never")
static const Shape FAIL_ON_WORD = {"worse, inconclusive or missing", .scalar = one_word, .words = FAIL_ON_WORDS};
static const Shape FAIL_ON = {"worse, inconclusive or missing, several of those, or never", .scalar = words_with_commas,
                              .words = FAIL_ON_WORDS, .item = &FAIL_ON_WORD};
static const Shape METRIC_NAMES = {"a list of metrics", .item = &TEXT, .wraps = true, .needs_content = true};
static const Field COMPARE_FIELDS[] = {
    {"metrics", &METRIC_NAMES, "The metrics that get a verdict. For one without `better`, lower is better."},
    {"threshold", &PERCENTAGE, "The least change that matters. The default is 2%."},
    {"thresholds", &THRESHOLDS,
     "Thresholds for single metrics, as in `{peak_memory: 10%}`. They win over `threshold`."},
    {"exact", &TEXTS,
     "Metrics without noise, such as sizes. Their medians are held against the threshold, even from one pair."},
    {"fail_on", &FAIL_ON, "What fails the gate. The default is `never`."},
    {"by", &TEXT,
     "Compares the values of this parameter with each other. With `method`, it compares the methods of a class."},
    {"control", &SCALAR, "The variant, value or method that the others are compared with. The default is the first."},
    {"drift", &PERCENTAGE, "How far the machine's speed may have moved between stored runs. The default is 50%."},
    {"duet", &FLAG, "With `true`, the sides run at once on one CPU and are judged by CPU time."},
    {"timeboxed", &FLAG,
     "With `true`, the benchmark loops for a set time, so only the time that it reports is meaningful."},
    {0},
};
static const Shape COMPARE = {"a map such as {metrics: [wall_time], threshold: 2%}", .fields = {COMPARE_FIELDS}};

static const Shape PROFILE_FORMAT = {"folded, chrome, callgrind, pprof or nsys", .scalar = one_word,
                                     .words = WORDS("folded", "chrome", "callgrind", "pprof", "nsys")};
static const Field PROFILER_FIELDS[] = {
    {"format", &PROFILE_FORMAT, "The format of the profile that the benchmark writes."},
    {"file", &TEXT, "Where the benchmark writes it."},
    {"unit", &TEXT, "What the numbers of a `folded` file are. The default is samples."},
    {0},
};
static const Shape PROFILER = {"a profiler's name, or a map with `format` and `file`", .scalar = some_text,
                               .fields = {PROFILER_FIELDS}, .accepts_null = true};

static const Field RANGE_FIELDS[] = {
    {"from", &COUNT, "The smallest value to try."},
    {"to", &COUNT, "The largest value to try."},
    {0},
};
static const Shape RANGE = {"a map such as {from: 1, to: 1024}", "the search of", .fields = {RANGE_FIELDS}};
static const Shape SEARCH = {"a map such as {batch: {from: 1, to: 1024}}", .member = &RANGE, .accepts_null = true};

/* These pass from recipe to class to method. */
static const Field SETTING_FIELDS[] = {
    {"trials", &TRIALS,
     "How many times each case is measured. The default is 10, or `auto` where cases are compared. A failed trial "
     "does not stop the others."},
    {"warmup", &COUNT,
     "How many unmeasured runs come before the trials. The default is 0. A warm-up that fails is a warning."},
    {"retries", &COUNT,
     "How many further attempts a trial gets if it does not pass. The default is 0. All are stored, and the last "
     "counts."},
    {"timeout", &TIMEOUT,
     "The time limit for a trial's steps together, and for each `before` and `after`. The processes get SIGTERM, "
     "and SIGKILL 2 s later. By default there is none."},
    {"cooldown", &DURATION, "A pause before each trial except the run's first."},
    {"order", &ORDER,
     "By default each case runs all its trials in turn. With `rounds`, trial 1 of every case runs first, then "
     "trial 2, so that drift falls on all cases alike."},
    {"vars", &NAMED_VALUES, "Values for placeholders. Each is a scalar or a list."},
    {"env", &NAMED_VALUES, "Environment variables for commands, set over tare's own."},
    {"cwd", &OPTIONAL_TEXT, "The folder in which commands run. The default is the recipe's."},
    {"stdin", &OPTIONAL_TEXT, "A file for the timed command to read. The default is /dev/null."},
    {"output", &OUTPUT,
     "The default, `keep`, logs what a trial prints. `discard` drops standard output unless a metric reads it, and"
     " keeps a log only of a failure. `auto` discards it if the first run prints over 64 KiB, and that run does "
     "not count."},
    {"max_output", &SIZE, "A trial that prints more than this fails. The default is 4GiB."},
    {"matrix", &MATRIX, "Parameters and their values. Each combination is a case."},
    {"before", &HOOK, "A hook that runs before each trial and warm-up."},
    {"after", &HOOK, "A hook that runs after each trial and warm-up."},
    {"send", &TEXTS, "Files that go to a remote device's working folder after `before`."},
    {"fetch", &TEXTS, "Files that come from a remote device to the trial's output folder, ahead of `after`."},
    {"metrics", &METRICS, "Metrics to read from the output or from files, or to compute."},
    {"checks", &CHECKS, "Bounds on metrics. A case outside them fails, and keeps its values."},
    {"warn", &CHECKS, "Bounds on metrics. A case outside them gets a warning."},
    {"expect", &EXPECT,
     "With `fail`, a failure or a time-out is `ok` and a pass is a failure. A command that never ran still fails."},
    {"gate", &FLAG, "With `false`, the case is reported but does not affect the exit code."},
    {"parse", &PARSERS, "The format in which to read a trial's output."},
    {"compare", &COMPARE, "What is compared, and what fails the gate."},
    {"wrap", &WRAP, "Words to put before each timed command, such as `[numactl, -N0]`."},
    {"measure", &TEXTS, "The instruments to switch on."},
    {"ignore_exit_code", &FLAG, "With `true`, a trial passes whatever its exit code, with a warning."},
    {"profile", &FLAG, "With `true`, further trials run under a profiler."},
    {"profiler", &PROFILER,
     "Which profiler to use, or the profile that the benchmark writes itself. The default is `perf`, unless the "
     "class's suite prefers another."},
    {"search", &SEARCH, "A parameter whose largest passing value is to be found."},
    {0},
};
const Shape SETTINGS_SHAPE = {"a map of settings", .fields = {SETTING_FIELDS}};

static const Field METHOD_FIELDS[] = {
    {"run", &COMMAND, "The command to time."},
    {"steps", &STEPS,
     "Several commands in place of `run`. They run in order until one fails. Their times add up, and the largest "
     "peak of memory counts."},
    {0},
};
static const Shape METHOD = {"a command, or a map with `run`",
                             "method",
                             .scalar = some_text,
                             .item = &SCALAR,
                             .needs_content = true,
                             .fields = {METHOD_FIELDS, SETTING_FIELDS, COMBINATION_FIELDS}};
static const Shape METHODS = {"a map of names to commands", .member = &METHOD};

static const Field SERVICE_FIELDS[] = {
    {"run", &COMMAND, "The command that starts the server. It must stay in the foreground."},
    {"ready", &COMMAND,
     "A command that is repeated until it succeeds. Without it, tare waits for the port to accept a connection."},
    {"timeout", &TIMEOUT, "How long the server may take to be ready. The default is 1 min."},
    {"exclusive", &FLAG,
     "With `true`, only one variant's service runs at a time, and it is restarted whenever the variant changes."},
    {0},
};
static const Shape SERVICE = {"a map with `run`", .fields = {SERVICE_FIELDS}};
static const Field CLASS_FIELDS[] = {
    {"methods", &METHODS, "The methods, by name. Where methods are discovered, this gives settings to some of them."},
    {"setup", &HOOK, "A hook that runs before the class's first trial on each device."},
    {"teardown", &HOOK, "A hook that runs after the class's last trial."},
    {"files", &TEXTS, "Files to copy to a remote device's working folder before `setup`."},
    {"code", &TEXTS, "The class's own source, which goes to a remote device as `files` do. Suites set it."},
    {"lua", &TEXT, "A Lua file whose functions are the methods."},
    {"suite", &TEXT, "The suite that makes the methods."},
    {"with", &OPTIONS, "The options of the suite, or of the Python class."},
    {"python", &TEXT, "A Python class, as in `models.resnet.Benchmarks`, whose public methods are the methods."},
    {"interpreter", &TEXT, "The Python program or virtual environment to use. The default is python3."},
    {"service", &SERVICE, "A server that runs during the class's trials."},
    {"source", &TEXTS, "The files that define the benchmarks. A report warns if they differ between the sides."},
    {"packages", &NAMED_VALUES,
     "Names and versions of the packages in use, so that a history can say when they change. Suites set it."},
    {"profilers", &TEXTS, "The profilers that suit the class, with the default first. Suites set it."},
    {0},
};
const Shape CLASS_SHAPE = {"a map with `methods`", "class",
                           .fields = {CLASS_FIELDS, SETTING_FIELDS, COMBINATION_FIELDS}};
static const Shape CLASSES = {"a map of names to classes", .member = &CLASS_SHAPE};

static const Field ENTRY_FIELDS[] = {
    {"kind", &TEXT, "The kind of hardware. The default is the entry's name."},
    {"spread", &FLAG,
     "With `true`, the cases are dealt out among the devices. Otherwise every case runs on every device."},
    {0},
};
static const Shape ENTRY = {"a map of options", "hardware", .fields = {ENTRY_FIELDS}, .member = &ANYTHING};
static const Shape HARDWARE = {"a map of names to hardware", .member = &ENTRY};
static const Field REPORTER_FIELDS[] = {
    {"output", &TEXT, "The file to write. The default is standard output."},
    {"optional", &FLAG, "With `true`, a failure of the reporter is a warning and not exit 3."},
    {0},
};
static const Shape REPORTER_OPTIONS = {"a map of options", "reporter", .fields = {REPORTER_FIELDS},
                                       .member = &ANYTHING};
static const Shape REPORTER = {"a name, or a map of a name to its options", .scalar = some_text,
                               .member = &REPORTER_OPTIONS};
static const Shape REPORTERS = {"a list of reporters", .item = &REPORTER, .wraps = true};

static const Shape SHA256 = {"64 hexadecimal digits", .scalar = checksum, .minimum = 64};
static const Shape MD5 = {"32 hexadecimal digits", .scalar = checksum, .minimum = 32};
static const Field DATA_FIELDS[] = {
    {"url", &TEXT, "A path or an address."},
    {"sha256", &SHA256,
     "The checksum. Without one, tare prints the digest for you to pin. A folder's digest is that of its `DIGEST  "
     "PATH` lines."},
    {"md5", &MD5, "A checksum in MD5, as an alternative to `sha256`."},
    {"extract", &FLAG,
     "With `true`, unpacks a tar, zip or 7z archive, or one compressed file. The path is then a folder, which "
     "holds the archive's own top folder."},
    {"endpoint", &TEXT, "The storage server's address, in place of the one from the environment."},
    {"token_env", &TEXT, "The environment variable that holds a bearer token."},
    {"retries", &COUNT, "How many further tries follow a 429, a 5xx or a broken connection. The default is 4."},
    {"timeout", &TIMEOUT, "The longest stall of a transfer. The default is 60 s."},
    {0},
};
static const Shape DATUM = {"an address, or a map with `url`", "data", .scalar = some_text, .fields = {DATA_FIELDS}};
static const Shape DATA = {"a map of names to addresses", .member = &DATUM};
static const Field REPOSITORY_FIELDS[] = {
    {"url", &TEXT, "The address to clone."},
    {"ref", &TEXT, "A branch, a tag or a commit. The default is the repository's default branch."},
    {0},
};
static const Shape REPOSITORY = {"an address, or a map with `url`", "repository", .scalar = some_text,
                                 .fields = {REPOSITORY_FIELDS}};
static const Shape REPOSITORIES = {"a map of names to addresses", .member = &REPOSITORY};

static const Field VARIANT_FIELDS[] = {
    {"vars", &NAMED_VALUES, "Values for placeholders in this variant."},
    {"env", &NAMED_VALUES, "Environment variables of this variant."},
    {"cwd", &OPTIONAL_TEXT,
     "Where this variant's build and commands run. Lua and Python classes are still loaded from the recipe's "
     "folder."},
    {"wrap", &WRAP, "Words to put before this variant's timed commands."},
    {"ref", &TEXT, "A revision of the recipe's repository, which this variant runs."},
    {0},
};
static const Shape VARIANT = {"a map with any of vars, env, cwd, wrap and ref", "variant", .fields = {VARIANT_FIELDS}};
static const Shape VARIANTS = {"a map of names to variants", .member = &VARIANT};

static const Field RECIPE_FIELDS[] = {
    {"variants", &VARIANTS, "Configurations to compare, by name."},
    {"benchmarks", &CLASSES, "The classes, by name. A name may hold dots."},
    {"name", &TEXT, "The run's name. The default is the recipe's file name without its ending."},
    {"include", &TEXTS, "Other recipes to merge into this one, relative to the file that names them."},
    {"hardware", &HARDWARE, "Where to run, by name. The first entry is used unless `--hardware` picks others."},
    {"select", &TEXTS, "The patterns to run when the command line has none."},
    {"data", &DATA, "Files and folders to fetch, by name. `{{data.NAME}}` is the path of each."},
    {"repos", &REPOSITORIES, "Git repositories to check out, by name. `{{repos.NAME}}` is the path of each."},
    {"build", &HOOK,
     "A hook that runs on this machine before any trial, once for each variant. Its output is shown only if it "
     "fails."},
    {"reporters", &REPORTERS, "The reports to make. The default is `table`."},
    {"setup", &HOOK, "The `setup` of each class that has none of its own."},
    {"teardown", &HOOK, "The `teardown` of each class that has none of its own."},
    {"files", &TEXTS, "The `files` of each class that has none of its own."},
    {0},
};
const Shape RECIPE_SHAPE = {"a map with `benchmarks`", .fields = {RECIPE_FIELDS, SETTING_FIELDS}};
