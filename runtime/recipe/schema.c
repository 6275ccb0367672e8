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
#define FIELDS(...) ((const Field[]){__VA_ARGS__, {0}})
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
static const Shape TRIALS = {
    "a whole number from 1 to 1e9, auto, or a map such as {min: 5, max: 200}", .scalar = count_or_word,
    .words = WORDS("auto"), .minimum = 1,
    .fields = {FIELDS({"min", &SOME}, {"max", &SOME}, {"precision", &PERCENTAGE}, {"budget", &TIMEOUT})}};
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
static const Field COMBINATION_FIELDS[] = {{"exclude", &COMBINATIONS}, {"include", &COMBINATIONS}, {0}};
static const Shape MATRIX = {"a map of parameters to their values", .fields = {COMBINATION_FIELDS}, .member = &AXIS};

static const Shape PARSER = {"a format, or a map with `format` and `file`", .scalar = some_text,
                             .fields = {FIELDS({"format", &TEXT}, {"file", &TEXT}, {"children", &FLAG},
                                               {"optional", &FLAG}, {"with", &OPTIONS})}};
static const Shape PARSERS = {"a format, or a list of formats", .item = &PARSER, .wraps = true};
static const Shape COMMAND = {"a command: text, or a list of words", .scalar = some_text, .item = &SCALAR,
                              .needs_content = true};
static const Shape WRAP = {"words: text, or a list", .scalar = some_text, .item = &SCALAR, .accepts_null = true};
static const Field STEP_FIELDS[] = {
    {"run", &COMMAND}, {"host", &FLAG}, {"parse", &PARSERS}, {"timeout", &TIMEOUT}, {0}};
static const Shape STEP = {"a command, or a map with `run`", .scalar = some_text, .item = &SCALAR,
                           .needs_content = true, .fields = {STEP_FIELDS}};
static const Shape STEPS = {"a list of commands", .item = &STEP, .needs_content = true};
static const Shape HOOK = {
    "a command, or a map with `run` or `steps`",        .scalar = some_text, .item = &SCALAR, .needs_content = true,
    .fields = {STEP_FIELDS, FIELDS({"steps", &STEPS})}, .accepts_null = true};

static const Shape REGEX = {"a regex", .scalar = regex};
static const Shape REDUCTION = {"mean, median, min, max, sum, first, last, count or a percentile such as p99",
                                .scalar = reduction, .words = REDUCTION_NAMES};
static const Shape REDUCTIONS = {"mean, median, min, max, sum, first, last, count, a percentile such as p99, or a list",
                                 .scalar = reduction, .words = REDUCTION_NAMES, .item = &REDUCTION,
                                 .needs_content = true};
static const Shape BOUND = {"a number, which may have a unit", .scalar = bound};
static const Shape TARGET = {"a map such as {max: 2}", "the target of",
                             .fields = {FIELDS({"min", &BOUND}, {"max", &BOUND})}};
static const Shape REACH = {"a map such as {loss: {max: 2}}", .member = &TARGET};
static const Shape BETTER = {"lower or higher", .scalar = one_word, .words = WORDS("lower", "higher")};
static const Shape TYPE = {"number or text", .scalar = one_word, .words = WORDS("number", "text")};
static const Field METRIC_FIELDS[] = {
    {"match", &REGEX}, {"json", &TEXT},
    {"expr", &TEXT},   {"file", &TEXT},
    {"unit", &TEXT},   {"better", &BETTER},
    {"skip", &COUNT},  {"reduce", &REDUCTIONS},
    {"step", &TEXT},   {"reach", &REACH},
    {"value", &TEXT},  {"optional", &FLAG},
    {"type", &TYPE},   {0},
};
static const Shape METRIC = {"a map such as {match: 'loss=(\\S+)'}", "metric", .fields = {METRIC_FIELDS}};
static const Shape METRICS = {"a map of names to metrics", .member = &METRIC};

static const Shape CHOICES = {"a list of the allowed values", .item = &SCALAR, .wraps = true, .needs_content = true};
static const Field CHECK_FIELDS[] = {{"min", &BOUND},
                                     {"max", &BOUND},
                                     {"in", &CHOICES},
                                     {"of", &REDUCTION},
                                     {"against", &TEXT},
                                     {"within", &BOUND},
                                     {0}};
static const Shape CHECK = {"a map such as {max: 2.5}", "the check of", .fields = {CHECK_FIELDS}, .accepts_null = true};
static const Shape CHECKS = {"a map of metrics to their bounds", .member = &CHECK};

static const Shape THRESHOLDS = {"a map of metrics to percentages", .member = &PERCENTAGE};
#define FAIL_ON_WORDS WORDS("worse", "inconclusive", "missing", "never")
static const Shape FAIL_ON_WORD = {"worse, inconclusive or missing", .scalar = one_word, .words = FAIL_ON_WORDS};
static const Shape FAIL_ON = {"worse, inconclusive or missing, several of those, or never", .scalar = words_with_commas,
                              .words = FAIL_ON_WORDS, .item = &FAIL_ON_WORD};
static const Shape METRIC_NAMES = {"a list of metrics", .item = &TEXT, .wraps = true, .needs_content = true};
static const Field COMPARE_FIELDS[] = {
    {"metrics", &METRIC_NAMES},
    {"threshold", &PERCENTAGE},
    {"thresholds", &THRESHOLDS},
    {"exact", &TEXTS},
    {"fail_on", &FAIL_ON},
    {"by", &TEXT},
    {"control", &SCALAR},
    {"drift", &PERCENTAGE},
    {"duet", &FLAG},
    {"timeboxed", &FLAG},
    {0},
};
static const Shape COMPARE = {"a map such as {metrics: [wall_time], threshold: 2%}", .fields = {COMPARE_FIELDS}};

static const Shape PROFILE_FORMAT = {"folded, chrome, callgrind, pprof or nsys", .scalar = one_word,
                                     .words = WORDS("folded", "chrome", "callgrind", "pprof", "nsys")};
static const Shape PROFILER = {"a profiler's name, or a map with `format` and `file`", .scalar = some_text,
                               .fields = {FIELDS({"format", &PROFILE_FORMAT}, {"file", &TEXT}, {"unit", &TEXT})},
                               .accepts_null = true};

static const Shape RANGE = {"a map such as {from: 1, to: 1024}", "the search of",
                            .fields = {FIELDS({"from", &COUNT}, {"to", &COUNT})}};
static const Shape SEARCH = {"a map such as {batch: {from: 1, to: 1024}}", .member = &RANGE, .accepts_null = true};

/* These pass from recipe to class to method. */
static const Field SETTING_FIELDS[] = {
    {"trials", &TRIALS},
    {"warmup", &COUNT},
    {"retries", &COUNT},
    {"timeout", &TIMEOUT},
    {"cooldown", &DURATION},
    {"order", &ORDER},
    {"vars", &NAMED_VALUES},
    {"env", &NAMED_VALUES},
    {"cwd", &OPTIONAL_TEXT},
    {"stdin", &OPTIONAL_TEXT},
    {"output", &OUTPUT},
    {"max_output", &SIZE},
    {"matrix", &MATRIX},
    {"before", &HOOK},
    {"after", &HOOK},
    {"send", &TEXTS},
    {"fetch", &TEXTS},
    {"metrics", &METRICS},
    {"checks", &CHECKS},
    {"warn", &CHECKS},
    {"expect", &EXPECT},
    {"gate", &FLAG},
    {"parse", &PARSERS},
    {"compare", &COMPARE},
    {"wrap", &WRAP},
    {"measure", &TEXTS},
    {"ignore_exit_code", &FLAG},
    {"profile", &FLAG},
    {"profiler", &PROFILER},
    {"search", &SEARCH},
    {0},
};
const Shape SETTINGS_SHAPE = {"a map of settings", .fields = {SETTING_FIELDS}};

static const Field METHOD_FIELDS[] = {{"run", &COMMAND}, {"steps", &STEPS}, {0}};
static const Shape METHOD = {"a command, or a map with `run`",
                             "method",
                             .scalar = some_text,
                             .item = &SCALAR,
                             .needs_content = true,
                             .fields = {METHOD_FIELDS, SETTING_FIELDS, COMBINATION_FIELDS}};
static const Shape METHODS = {"a map of names to commands", .member = &METHOD};

static const Shape SERVICE = {"a map with `run`", .fields = {FIELDS({"run", &COMMAND}, {"ready", &COMMAND},
                                                                    {"timeout", &TIMEOUT}, {"exclusive", &FLAG})}};
static const Field CLASS_FIELDS[] = {
    {"methods", &METHODS},
    {"setup", &HOOK},
    {"teardown", &HOOK},
    {"files", &TEXTS},
    {"code", &TEXTS},
    {"lua", &TEXT},
    {"suite", &TEXT},
    {"with", &OPTIONS},
    {"python", &TEXT},
    {"interpreter", &TEXT},
    {"service", &SERVICE},
    {"source", &TEXTS},
    {"packages", &NAMED_VALUES},
    {"profilers", &TEXTS},
    {0},
};
const Shape CLASS_SHAPE = {"a map with `methods`", "class",
                           .fields = {CLASS_FIELDS, SETTING_FIELDS, COMBINATION_FIELDS}};
static const Shape CLASSES = {"a map of names to classes", .member = &CLASS_SHAPE};

static const Shape ENTRY = {"a map of options", "hardware", .fields = {FIELDS({"kind", &TEXT}, {"spread", &FLAG})},
                            .member = &ANYTHING};
static const Shape HARDWARE = {"a map of names to hardware", .member = &ENTRY};
static const Shape REPORTER_OPTIONS = {"a map of options", "reporter",
                                       .fields = {FIELDS({"output", &TEXT}, {"optional", &FLAG})}, .member = &ANYTHING};
static const Shape REPORTER = {"a name, or a map of a name to its options", .scalar = some_text,
                               .member = &REPORTER_OPTIONS};
static const Shape REPORTERS = {"a list of reporters", .item = &REPORTER, .wraps = true};

static const Shape SHA256 = {"64 hexadecimal digits", .scalar = checksum, .minimum = 64};
static const Shape MD5 = {"32 hexadecimal digits", .scalar = checksum, .minimum = 32};
static const Field DATA_FIELDS[] = {
    {"url", &TEXT},      {"sha256", &SHA256},   {"md5", &MD5},
    {"extract", &FLAG},  {"endpoint", &TEXT},   {"token_env", &TEXT},
    {"retries", &COUNT}, {"timeout", &TIMEOUT}, {0},
};
static const Shape DATUM = {"an address, or a map with `url`", "data", .scalar = some_text, .fields = {DATA_FIELDS}};
static const Shape DATA = {"a map of names to addresses", .member = &DATUM};
static const Shape REPOSITORY = {"an address, or a map with `url`", "repository", .scalar = some_text,
                                 .fields = {FIELDS({"url", &TEXT}, {"ref", &TEXT})}};
static const Shape REPOSITORIES = {"a map of names to addresses", .member = &REPOSITORY};

static const Shape VARIANT = {"a map with any of vars, env, cwd, wrap and ref", "variant",
                              .fields = {FIELDS({"vars", &NAMED_VALUES}, {"env", &NAMED_VALUES},
                                                {"cwd", &OPTIONAL_TEXT}, {"wrap", &WRAP}, {"ref", &TEXT})}};
static const Shape VARIANTS = {"a map of names to variants", .member = &VARIANT};

static const Field RECIPE_FIELDS[] = {
    {"variants", &VARIANTS}, {"benchmarks", &CLASSES},
    {"name", &TEXT},         {"include", &TEXTS},
    {"hardware", &HARDWARE}, {"select", &TEXTS},
    {"data", &DATA},         {"repos", &REPOSITORIES},
    {"build", &HOOK},        {"reporters", &REPORTERS},
    {"setup", &HOOK},        {"teardown", &HOOK},
    {"files", &TEXTS},       {0},
};
const Shape RECIPE_SHAPE = {"a map with `benchmarks`", .fields = {RECIPE_FIELDS, SETTING_FIELDS}};
