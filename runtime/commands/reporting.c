#include "commands/reporting.h"

#include <string.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/secrets.h"
#include "base/text.h"

const Flag REPORTER_FLAGS[] = {
    {"reporter", 'r', TAKES_VALUE, "NAME[=OUTPUT]", "report with table, html, json, ... or FILE.lua; may be repeated"},
    {"option", 'O', TAKES_PAIR, "NAME.KEY=VALUE", "set an option of a reporter"},
    {0},
};

/* A reporter's own paths start at the recipe that names it, or else in the working folder. */
static void add_reporter(Value *reporters, const Value *name, const Value *options, const Recipe *recipe) {
    Arena *arena = reporters->arena;
    bool is_file = text_ends(name->text, ".lua");
    const char *directory = recipe ? recipe->directory : ".", *output = value_get_text(options, "output");
    Value *reporter = value_map(arena), *own_options = value_overlay(arena, options, NULL);
    if (output && strcmp(output, "-") != 0) value_put_text(own_options, "output", path_join(arena, directory, output));
    value_copy_place(reporter, name);
    value_put_text(reporter, "name", is_file ? path_stem(arena, name->text) : name->text);
    if (is_file) value_put_text(reporter, "path", recipe ? recipe_find_file(arena, recipe, name) : name->text);
    value_put_text(reporter, "directory", directory);
    value_put(reporter, "options", own_options);
    value_push(reporters, reporter);
}

/* `text` is NAME or NAME=OUTPUT. */
static void add_reporter_of_flag(Value *reporters, const char *text) {
    Arena *arena = reporters->arena;
    const char *equals = strchr(text, '=');
    Value *options = value_map(arena);
    if (equals && equals[1]) value_put_text(options, "output", equals + 1);
    add_reporter(reporters, value_bytes(arena, text, strcspn(text, "=")), options, NULL);
}

/* `item` is a name, or a map of names to their options. */
static void add_reporters_of_recipe(Value *reporters, const Value *item, const Recipe *recipe) {
    if (value_is_scalar(item)) add_reporter(reporters, item, NULL, recipe);
    for (size_t i = 0; i < value_count(item); i++)
        add_reporter(reporters, value_key_at(item, i), value_at(item, i), recipe);
}

static Value *choose_reporters(Invocation *invocation, const Recipe *recipe) {
    Value *reporters = value_list(invocation->arena);
    const Value *flags = flag_list(invocation, "reporter");
    const Value *listed = recipe ? value_get(recipe->tree, "reporters") : NULL;
    if (flags->length) {
        for (size_t i = 0; i < flags->length; i++) add_reporter_of_flag(reporters, value_at(flags, i)->text);
    } else if (listed) {
        for (size_t i = 0; i < value_count(listed); i++)
            add_reporters_of_recipe(reporters, value_at(listed, i), recipe);
    } else {
        add_reporter_of_flag(reporters, "table");
    }
    return reporters;
}

bool read_reporter_option(Invocation *invocation, const char *target, const Value *given, ReporterOption *option) {
    const char *dot = strrchr(target, '.');
    if (!dot || !dot[1]) return fail_input(&invocation->error, "-O needs NAME.KEY=VALUE, as in -O table.width=100");
    option->reporter = arena_bytes(invocation->arena, target, (size_t)(dot - target));
    option->key = dot + 1;
    /* A path is text, whatever it looks like. */
    if (text_equal(option->key, "output"))
        option->value = value_text(invocation->arena, value_to_text(invocation->arena, given));
    else option->value = flag_typed_value(invocation, "-O", given, "[{");
    return option->value;
}

static bool set_option(Invocation *invocation, const Value *reporters, const char *target, const Value *given) {
    ReporterOption option = {0};
    if (!read_reporter_option(invocation, target, given, &option)) return false;
    Nearest nearest = {.wanted = option.reporter};
    bool is_found = false;
    for (size_t i = 0; i < reporters->length; i++) {
        const char *name = value_get_text(value_at(reporters, i), "name");
        nearest_offer(&nearest, name);
        if (!text_equal(name, option.reporter)) continue;
        value_put((Value *)value_get(value_at(reporters, i), "options"), option.key, option.value);
        is_found = true;
    }
    if (is_found) return true;
    fail_input(&invocation->error, "-O %s: the reporter \"%s\" is not in use; add it with -r", target, option.reporter);
    return nearest_hint(&nearest, &invocation->error);
}

static bool load_reporter(Invocation *invocation, const Value *reporter, const Recipe *recipe, Listener *listener) {
    Error *error = &invocation->error;
    const char *name = value_get_text(reporter, "name");
    const char *output = value_get_text(value_get(reporter, "options"), "output");
    if (output && recipe && text_equal(path_absolute(invocation->arena, output), recipe->path))
        return fail_at(error, reporter, "the reporter \"%s\" would write over the recipe", name);
    Value *described = value_overlay(invocation->arena, reporter, NULL);
    value_copy_place(described, reporter);
    value_put(described, "known", invocation->known_names);
    if (invocation->lua.add_reporter(invocation->lua.context, described, listener, error)) return true;
    if (strchr(name, '.') && !output)
        error_hint(error, "an output file follows the reporter's name, as in -r json=%s", name);
    return error_place(error, reporter);
}

/* A secret that the recipe names stays one even where -r takes the place of the recipe's reporters. */
static void keep_declared_secrets(const Value *listed) {
    for (size_t i = 0; i < value_count(listed); i++) {
        const Value *member = value_at(listed, i);
        bool names_variable = listed->kind == VALUE_MAP && text_ends(value_key_at(listed, i)->text, "_env");
        if (names_variable && member->kind == VALUE_TEXT) secret_add_variable(member->text);
        else keep_declared_secrets(member);
    }
}

bool load_reporters(Invocation *invocation, const Recipe *recipe, Listener *listener) {
    Listener unused;
    if (!listener) listener = &unused;
    if (recipe) keep_declared_secrets(value_get(recipe->tree, "reporters"));
    const Value *reporters = choose_reporters(invocation, recipe), *options = flag_pairs(invocation, "option");
    for (size_t i = 0; i < options->length; i++)
        if (!set_option(invocation, reporters, value_key_at(options, i)->text, value_at(options, i))) return false;
    for (size_t i = 0; i < reporters->length; i++)
        if (!load_reporter(invocation, value_at(reporters, i), recipe, listener)) return false;
    return true;
}

void report_result(Invocation *invocation, Store *store, Result *result) {
    if (!invocation->lua.report(invocation->lua.context, store, result)) result->incidents.has_system_failure = true;
    if (interrupt_signal()) result->incidents.signal = interrupt_signal();
}

static void tell_of_breaches(const Result *result) {
    const char *id = result->run.id;
    if (result->gate.worse) message("tare: run %.8s: a comparison came out worse", id);
    if (result->gate.inconclusive) message("tare: run %.8s: a comparison is inconclusive", id);
    if (result->gate.missing) message("tare: run %.8s: a case was not compared", id);
    if (result->gate.has_lost_breach) message("tare: run %.8s: it had failed its gate against its baseline", id);
}

int conclude(Invocation *invocation, const Result *result) {
    Result *kept = arena_allocate(invocation->arena, sizeof *kept);
    *kept = *result;
    invocation->result = kept;
    if (result_has_failed_cases(result)) message("tare: run %.8s: not every case passed", result->run.id);
    if (result_fails_gate(result)) tell_of_breaches(result);
    return result_exit_code(result);
}

int report_run(Invocation *invocation, Store *store, const Run *run, const ResultOptions *options) {
    Arena *arena = invocation->arena;
    /* The run's own reporters and suites lie beside its recipe. */
    if (run->source) invocation->lua.set_directory(invocation->lua.context, path_directory(arena, run->source));
    Result result;
    if (!load_reporters(invocation, NULL, NULL) ||
        !result_build(store, run, options, arena, &result, &invocation->error))
        return invocation_fail(invocation);
    report_result(invocation, store, &result);
    return conclude(invocation, &result);
}

int report_stored_run(Invocation *invocation, const char *reference, const ResultOptions *options) {
    Store *store = store_open(invocation->workspace, false, &invocation->error);
    Run run;
    bool is_found = store && store_find_run(store, reference, NULL, invocation->arena, &run, &invocation->error);
    int exit_code = is_found ? report_run(invocation, store, &run, options) : invocation_fail(invocation);
    store_close(store);
    return exit_code;
}
