#include "plan/settings.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "model/case.h"
#include "recipe/source.h"

const Settings DEFAULT_SETTINGS = {.max_output = 0x1p32, .rules = &DEFAULT_RULES};

static const Value *key_of(const Value *map, const char *name) { return value_key_at(map, value_find(map, name)); }

static bool add_step(Arena *arena, Steps *steps, const Value *step, const Value *around, Error *error) {
    const Value *command = value_is(step, VALUE_MAP) ? value_get(step, "run") : step;
    if (!command) return fail_at(error, step, "a step or hook needs `run`");
    *ARENA_APPEND(arena, steps->items, steps->count) = (Step){
        .command = command,
        .on_host = value_get_flag(step, "host", value_get_flag(around, "host", false)),
        .timeout = value_get_number(step, "timeout", value_get_number(around, "timeout", 0)),
        .parsers = value_get(step, "parse") ? value_get(step, "parse") : value_get(around, "parse"),
    };
    return true;
}

/* `holder` is a command, or a map with `run` or `steps`. A method's `timeout` is for all its steps together. */
static bool read_steps(Arena *arena, Steps *steps, const Value *holder, bool is_method, Error *error) {
    const Value *list = value_get(holder, "steps"), *run = value_get(holder, "run");
    *steps = (Steps){0};
    if (list && run) return fail_at(error, key_of(holder, "steps"), "give `run` or `steps`, not both");
    for (size_t i = 0; i < value_count(list); i++)
        if (!add_step(arena, steps, value_at(list, i), is_method ? NULL : holder, error)) return false;
    return list || holder->kind == VALUE_NULL || add_step(arena, steps, is_method && run ? run : holder, NULL, error);
}

static bool check_metric(const Metric *metric, const Value *key, Error *error) {
    int sources = !!metric->match + !!metric->json + !!metric->expression + !!metric->reach.series;
    ReduceKind kind = metric->reduction.kind;
    const char *problem = NULL;
    if (sources > 1) problem = "may have only one of match, json, expr and reach";
    else if ((sources || metric->unit) && process_metric_unit(metric->name))
        problem = "is built in, and has its own source and unit";
    else if (metric->file && !metric->match && !metric->json)
        problem = "has a file, but no match or json to read it with";
    else if (metric->step_key && !metric->json)
        problem = "has `step`, which goes with json; a regex takes a group (?<step>...)";
    else if (metric->reach.reported && !metric->reach.series) problem = "has `value`, which goes with reach";
    else if (metric->reductions && (metric->is_text || metric->expression || metric->reach.series))
        problem = "has no series of numbers to reduce in several ways";
    else if (metric->match && regex_group_count(metric->match) == !!metric->step_group && kind != REDUCE_COUNT)
        problem = "needs a (group) in its regex, around the value";
    else if (metric->is_text && metric->has_reduction && kind != REDUCE_FIRST && kind != REDUCE_LAST)
        problem = "is text, so it can only reduce by first or last";
    return !problem || fail_at(error, key, "metric \"%s\" %s", metric->name, problem);
}

static bool read_reach(Metric *metric, const Value *given, Error *error) {
    const Value *reach = value_get(given, "reach"), *target = value_at(reach, 0);
    metric->reach = (Reach){NULL, value_get(target, "min"), value_get(target, "max"), value_get(given, "value")};
    if (!reach) return true;
    if (target) metric->reach.series = value_key_at(reach, 0);
    if (metric->better == BETTER_UNKNOWN) metric->better = BETTER_LOWER;
    if (reach->length == 1 && (metric->reach.min || metric->reach.max)) return true;
    return fail_at(error, reach, "`reach` needs one metric, with a min or a max");
}

static void find_groups(Metric *metric) {
    const Regex *match = metric->match;
    metric->step_group = regex_group(match, "step");
    metric->capture = (Capture){match, regex_group(match, "value"), regex_group(match, "unit")};
    if (metric->step_group == 1 && !metric->capture.group && regex_group_count(match) > 1) metric->capture.group = 2;
}

static bool read_metric(Arena *arena, Metric *metric, const Value *key, const Value *given, Error *error) {
    const char *match = value_get_text(given, "match"), *reduction = value_get_text(given, "reduce");
    *metric = (Metric){
        .name = key->text,
        .unit = value_get_text(given, "unit"),
        .better = better_from_name(value_get_text(given, "better")),
        .match = match ? regex_compile(arena, match, false, error) : NULL,
        .json = value_get_text(given, "json"),
        .expression = value_get(given, "expr"),
        .file = value_get(given, "file"),
        .skip = (size_t)value_get_number(given, "skip", 0),
        .is_optional = value_get_flag(given, "optional", false),
        .is_text = text_equal(value_get_text(given, "type"), "text"),
    };
    metric->step_key = value_get_text(given, "step");
    if (metric->match) find_groups(metric);
    if (value_is(value_get(given, "reduce"), VALUE_LIST)) metric->reductions = value_get(given, "reduce");
    metric->has_reduction = reduction && reduction_parse(reduction, &metric->reduction);
    return (!match || metric->match) && read_reach(metric, given, error) && check_metric(metric, key, error);
}

const char *metric_sample_name(Arena *arena, const Metric *metric, size_t reduction) {
    if (!metric->reductions) return metric->name;
    return arena_format(arena, "%s_%s", metric->name, value_at(metric->reductions, reduction)->text);
}

const Metric *settings_metric(const Settings *settings, const char *name) {
    for (size_t i = 0; i < settings->metric_count; i++)
        if (!strcmp(settings->metrics[i].name, name)) return &settings->metrics[i];
    return NULL;
}

const char *settings_profiler(const Settings *settings) {
    if (value_is(settings->profiler, VALUE_MAP)) return NULL;
    if (settings->profiler) return settings->profiler->text;
    return value_count(settings->profilers) ? value_at(settings->profilers, 0)->text : "perf";
}

static bool apply_metrics(Arena *arena, Settings *settings, const Value *metrics, Error *error) {
    if (!metrics) return true;
    /* Each spelling is a pattern of its own, since the scanner is fast only where a pattern holds a fixed text. */
    static const char *const words[NOT_FINITE_WORDS] = {"\\bnan\\b", "\\bNaN\\b", "\\bNAN\\b", "\\binf(?:inity)?\\b",
                                                        "\\bInf(?:inity)?\\b"};
    for (size_t i = 0; i < NOT_FINITE_WORDS; i++)
        if (!settings->not_finite_words[i])
            settings->not_finite_words[i] = regex_compile(arena, words[i], false, error);
    Settings inherited = *settings;
    settings->metrics = arena_allocate(arena, (inherited.metric_count + metrics->length) * sizeof(Metric));
    for (size_t i = 0; i < inherited.metric_count; i++) settings->metrics[i] = inherited.metrics[i];
    for (size_t i = 0; i < metrics->length; i++) {
        const Metric *old = settings_metric(&inherited, value_key_at(metrics, i)->text);
        size_t position = old ? (size_t)(old - inherited.metrics) : settings->metric_count++;
        if (!read_metric(arena, &settings->metrics[position], value_key_at(metrics, i), value_at(metrics, i), error))
            return false;
    }
    return true;
}

/* Without its sign, `max: 2` beside `against` would read as a plain bound. */
static bool check_distances(const Value *key, const Value *check, Error *error) {
    const Value *within = value_get(check, "within"), *sides[] = {value_get(check, "min"), value_get(check, "max")};
    if (value_get(check, "in") || !within == !(sides[0] || sides[1]))
        return fail_at(error, key, "a check of \"%s\" against a golden run needs either `within`, or min or max",
                       key->text);
    if (within && *within->text == '-') return fail_at(error, within, "`within` cannot be below zero");
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (sides[i] && !strchr("+-", *sides[i]->text))
            return fail_at(error, sides[i], "a distance from a golden run needs its sign, as in +10%% or -0.5");
    return true;
}

static bool check_search(const Value *search, Error *error) {
    if (!search) return true;
    const Value *range = value_at(search, 0);
    if (search->length != 1 || !value_get(range, "from") || !value_get(range, "to"))
        return fail_at(error, search, "`search` needs one parameter, with `from` and `to`");
    if (value_get_number(range, "from", 0) <= value_get_number(range, "to", 0)) return true;
    return fail_at(error, range, "the search's `from` is above its `to`");
}

static bool require_bounds(const Value *checks, Error *error) {
    for (size_t i = 0; i < value_count(checks); i++) {
        const Value *key = value_key_at(checks, i), *check = value_at(checks, i);
        bool has_bound = value_get(check, "min") || value_get(check, "max") || value_get(check, "in");
        if (value_get(check, "against")) {
            if (!check_distances(key, check, error)) return false;
        } else if (value_get(check, "within")) {
            return fail_at(error, key, "the check of \"%s\" has `within`, but no `against`", key->text);
        } else if (check->kind == VALUE_MAP && !has_bound) {
            return fail_at(error, key, "the check of \"%s\" needs min, max or in", key->text);
        }
    }
    return true;
}

/* The maps among the rules merge by name with those that are inherited. */
static bool apply_rules(Arena *arena, Settings *settings, const Value *level, Error *error) {
    static const char *const keys[] = {"checks", "warn", "expect", "gate", "measure", "compare"};
    if (!require_bounds(value_get(level, "checks"), error)) return false;
    if (!require_bounds(value_get(level, "warn"), error)) return false;
    Value *merged = NULL;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const Value *given = value_get(level, keys[i]);
        if (!given) continue;
        if (!merged) merged = value_overlay(arena, settings->rules->written, NULL);
        if (given->kind == VALUE_MAP) given = value_overlay(arena, value_get(merged, keys[i]), given);
        value_put(merged, keys[i], given);
    }
    if (merged) settings->rules = rules_from_value(arena, merged);
    return true;
}

static const Value *joined(Arena *arena, const Value *first, const Value *second) {
    if (!value_count(second)) return first;
    Value *list = value_list(arena);
    for (size_t i = 0; i < value_count(first); i++) value_push(list, value_at(first, i));
    for (size_t i = 0; i < value_count(second); i++) value_push(list, value_at(second, i));
    return list;
}

/* `exclude` and `include` may stand inside the matrix or beside it. Exclusions add up; inclusions belong to the
   nearest matrix. */
static void apply_matrix(Arena *arena, Settings *settings, const Value *level) {
    const Value *matrix = value_get(level, "matrix");
    const Value *beside = value_get(level, "benchmarks") ? NULL : level; /* the recipe's own `include` is of files */
    if (matrix) {
        Value *axes = value_overlay(arena, settings->matrix, NULL);
        for (size_t i = 0; i < matrix->length; i++)
            if (text_index(value_key_at(matrix, i)->text, (const char *[]){"exclude", "include", NULL}) < 0)
                value_set(axes, value_key_at(matrix, i), value_at(matrix, i));
        settings->matrix = axes;
        settings->included = value_get(matrix, "include");
    }
    settings->included = joined(arena, settings->included, value_get(beside, "include"));
    settings->excluded =
        joined(arena, joined(arena, settings->excluded, value_get(matrix, "exclude")), value_get(beside, "exclude"));
}

static void take_amount(double *amount, const Value *level, const char *name) {
    if (value_get(level, name)) *amount = value_get_number(level, name, 0);
}

static void take_value(const Value **value, const Value *level, const char *name) {
    const Value *given = value_get(level, name);
    if (given) *value = given->kind == VALUE_NULL ? NULL : given;
}

static void take_choice(bool *is_chosen, const Value *level, const char *name, const char *choice) {
    if (value_get(level, name)) *is_chosen = text_equal(value_get_text(level, name), choice);
}

bool settings_apply(Arena *arena, Settings *settings, const Value *level, Error *error) {
    if (level && level->kind != VALUE_MAP) return read_steps(arena, &settings->run, level, true, error);
    take_value(&settings->given_trials, level, "trials");
    settings->warmup = (int)value_get_number(level, "warmup", settings->warmup);
    settings->retries = (int)value_get_number(level, "retries", settings->retries);
    take_amount(&settings->timeout, level, "timeout");
    take_amount(&settings->cooldown, level, "cooldown");
    take_amount(&settings->max_output, level, "max_output");
    take_choice(&settings->in_rounds, level, "order", "rounds");
    const char *output = value_get_text(level, "output");
    if (output) settings->output = (OutputFate)text_index(output, (const char *[]){"keep", "discard", "auto", NULL});
    settings->ignores_exit_code = value_get_flag(level, "ignore_exit_code", settings->ignores_exit_code);
    take_value(&settings->cwd, level, "cwd");
    take_value(&settings->input, level, "stdin");
    take_value(&settings->files, level, "files");
    take_value(&settings->code, level, "code");
    take_value(&settings->source, level, "source");
    take_value(&settings->packages, level, "packages");
    take_value(&settings->sent, level, "send");
    take_value(&settings->fetched, level, "fetch");
    take_value(&settings->parsers, level, "parse");
    take_value(&settings->wrap, level, "wrap");
    take_value(&settings->measure, level, "measure");
    settings->profiles = value_get_flag(level, "profile", settings->profiles);
    take_value(&settings->profiler, level, "profiler");
    take_value(&settings->profilers, level, "profilers");
    bool is_own_profile = value_is(settings->profiler, VALUE_MAP);
    if (is_own_profile && !(value_get(settings->profiler, "format") && value_get(settings->profiler, "file")))
        return fail_at(error, settings->profiler, "a profile that the benchmark writes needs `format` and `file`");
    take_value(&settings->search, level, "search");
    if (!check_search(settings->search, error)) return false;
    take_value(&settings->service, level, "service");
    if (settings->service && !value_get(settings->service, "run"))
        return fail_at(error, settings->service, "a service needs `run`");
    const Value *vars = value_get(level, "vars"), *env = value_get(level, "env");
    if (vars) settings->vars = value_overlay(arena, settings->vars, vars);
    if (env) settings->env = value_overlay(arena, settings->env, env);
    for (size_t i = 0; i < value_count(env); i++)
        if (strchr(value_key_at(env, i)->text, '='))
            return fail_at(error, value_key_at(env, i), "the name of a variable cannot hold \"=\"");
    apply_matrix(arena, settings, level);

    const char *names[] = {"build", "setup", "teardown", "before", "after"};
    Steps *hooks[] = {&settings->build, &settings->setup, &settings->teardown, &settings->before, &settings->after};
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        if (value_get(level, names[i]) && !read_steps(arena, hooks[i], value_get(level, names[i]), false, error))
            return false;
    bool has_command = value_get(level, "run") || value_get(level, "steps");
    return (!has_command || read_steps(arena, &settings->run, level, true, error)) &&
           apply_metrics(arena, settings, value_get(level, "metrics"), error) &&
           apply_rules(arena, settings, level, error);
}

/* A variable or a `cwd` that speaks of the case or the trial is left out of set-up and teardown. */
static bool can_expand(const Scope *scope, const Value *text) {
    Error unused;
    return placeholders_check(scope, text, false, value_map(scope->arena), &unused);
}

Scope settings_scope(Arena *arena, const Settings *settings, const Value *params, const char *device, int trial,
                     const char *output_directory) {
    Value *facts = value_overlay(arena, settings->resources, NULL), *env = value_map(arena);
    value_put_text(facts, "tare.root", settings->root);
    if (settings->service)
        value_put(facts, "port", settings->port ? value_number(arena, settings->port) : value_text(arena, "PORT"));
    value_put_text(facts, "device", device);
    value_put_text(facts, "variant", settings->variant && settings->variant->name ? settings->variant->name : "");
    if (output_directory) {
        value_put_number(facts, "trial", trial);
        value_put_number(facts, "trial_index", trial - 1);
        value_put_text(facts, "output_dir", output_directory);
    }
    Scope scope = {arena, params, settings->vars, facts, NULL};
    for (size_t i = 0; i < value_count(settings->env); i++)
        if (output_directory || can_expand(&scope, value_at(settings->env, i)))
            value_set(env, value_key_at(settings->env, i),
                      value_text(arena, expand_text(&scope, value_at(settings->env, i))));
    scope.env = env;
    return scope;
}

const char *settings_directory(const Settings *settings, const Scope *scope, const char *base) {
    return settings->cwd && can_expand(scope, settings->cwd)
               ? path_join(scope->arena, base, expand_text(scope, settings->cwd))
               : base;
}
