#include <string.h>

#include "base/text.h"
#include "plan/plan.h"
#include "plan/shell.h"
#include "plan/words.h"

static void add_heading(Buffer *out, const char *heading) {
    buffer_add_text(out, out->length ? "\n# " : "# ");
    text_add_printable(out, heading, strlen(heading), false);
    buffer_add_byte(out, '\n');
}

static void add_word(Buffer *out, const Scope *scope, const char *before, const char *word) {
    buffer_format(out, "%s%s\n", before, words_join(scope->arena, (const char *[]){word, NULL}));
}

static void add_surroundings(Buffer *out, const Settings *settings, const Scope *scope) {
    if (settings->cwd) add_word(out, scope, "# in ", settings_directory(settings, scope, "."));
    if (settings->input && scope_find(scope, "trial"))
        add_word(out, scope, "# reading ", expand_text(scope, settings->input));
    for (size_t i = 0; i < scope->env->length; i++) {
        const char *line = arena_format(scope->arena, "# with %s=%s", value_key_at(scope->env, i)->text,
                                        value_at(scope->env, i)->text);
        text_add_printable(out, line, strlen(line), false);
        buffer_add_byte(out, '\n');
    }
}

static void add_steps(Buffer *out, const Scope *scope, Steps steps, const char *label) {
    if (label && steps.count) buffer_format(out, "# %s:\n", label);
    for (size_t i = 0; i < steps.count; i++) buffer_format(out, "%s\n", command_text(scope, steps.items[i].command));
}

/* The command of a Python or Lua class is too long to be completed by hand, so it brings its folder and variables. */
static void add_surroundings_of_class(Value *words, const Scope *scope, const Settings *settings) {
    Arena *arena = scope->arena;
    bool is_of_class = strstr(value_to_text(arena, settings->run.items->command), "{{tare.context}}");
    if (!is_of_class || (!settings->cwd && !scope->env->length)) return;
    value_push_text(words, "env");
    if (settings->cwd)
        value_push_text(words, arena_format(arena, "--chdir=%s", settings_directory(settings, scope, settings->root)));
    for (size_t i = 0; i < scope->env->length; i++)
        value_push_text(words,
                        arena_format(arena, "%s=%s", value_key_at(scope->env, i)->text, value_at(scope->env, i)->text));
}

static void add_timed_steps(Buffer *out, const Scope *scope, const Settings *settings) {
    Arena *arena = scope->arena;
    Value *front = value_list(arena);
    add_surroundings_of_class(front, scope, settings);
    const Value *wrap = settings->wrap ? command_words(scope, settings->wrap) : NULL;
    for (size_t i = 0; i < value_count(wrap); i++) value_push(front, value_at(wrap, i));
    if (settings->before.count) buffer_add_text(out, "# timed:\n");
    if (!front->length) {
        add_steps(out, scope, settings->run, NULL);
        return;
    }
    for (size_t i = 0; i < settings->run.count; i++)
        buffer_format(out, "%s %s\n", words_join(arena, value_to_words(arena, front)),
                      words_join(arena, command_arguments(scope, settings->run.items[i].command)));
}

static void add_class_hook(Buffer *out, Arena *arena, const Class *owner, Steps steps, const char *label,
                           const char *device) {
    if (!steps.count) return;
    Scope scope = settings_scope(arena, &owner->settings, NULL, device, 0, NULL);
    add_heading(out,
                arena_format(arena, "%s: %s", variant_label(arena, owner->name, owner->settings.variant->name), label));
    add_surroundings(out, &owner->settings, &scope);
    add_steps(out, &scope, steps, NULL);
}

/* `shown` has the services that have been described. */
static void add_service(Buffer *out, Arena *arena, const PlannedCase *planned, const char *device, Names shown) {
    const Class *owner = planned->method->owner;
    Step run = {.command = value_get(owner->settings.service, "run")};
    const Value *params = planned_service_params(arena, planned);
    const char *label = variant_label(arena, case_id(arena, NULL, owner->name, params), owner->settings.variant->name);
    if (!run.command || names_find(shown, label) != NOT_FOUND) return;
    names_add(shown, label);
    Scope scope = settings_scope(arena, &owner->settings, params, device, 0, NULL);
    add_heading(out, arena_format(arena, "%s: service", label));
    add_surroundings(out, &owner->settings, &scope);
    add_steps(out, &scope, (Steps){&run, 1}, NULL);
}

void plan_describe(const Plan *plan, Buffer *out) {
    Arena *arena = arena_new(), *lasting = arena_new();
    const char *device = plan->hardware->name;
    Names services = names_new(lasting);
    size_t *left = arena_allocate(lasting, 2 * plan->class_count * sizeof *left),
           *total = left + plan->class_count; /* cases, by class */
    for (size_t i = 0; i < plan->case_count; i++) total[plan->cases[i].method->owner->position]++;
    for (size_t i = 0; i < plan->class_count; i++) left[i] = total[i];
    for (size_t i = 0; i < plan->variant_count; i++)
        add_class_hook(
            out, arena,
            &(Class){.name = value_get_text(plan->recipe.tree, "name"), .settings = plan->variants[i].settings},
            plan->settings.build, "build", device);
    for (size_t i = 0; i < plan->waiting->length; i++)
        add_heading(out, arena_format(arena, "%s: its methods are found once its data and the build are there",
                                      value_key_at(plan->waiting, i)->text));
    for (size_t i = 0; i < plan->case_count; i++) {
        PlannedCase first_run = planned_first_run(arena, &plan->cases[i]);
        const PlannedCase *planned = &first_run;
        const Class *owner = planned->method->owner;
        const Settings *settings = &planned->method->settings;
        if (left[owner->position] == total[owner->position])
            add_class_hook(out, arena, owner, owner->settings.setup, "setup", device);
        add_service(out, arena, planned, device, services);
        Scope scope = settings_scope(arena, settings, planned->params, device, 1, "OUTPUT_DIR");
        const char *warmups = settings->warmup ? arena_format(arena, " after %d warm-up(s)", settings->warmup) : "";
        add_heading(out, arena_format(arena, "%s: trial 1 of %s%d%s",
                                      variant_label(arena, planned->id, settings->variant->name),
                                      settings->trials.least < settings->trials.most ? "at most " : "",
                                      settings->trials.most, warmups));
        add_surroundings(out, settings, &scope);
        add_steps(out, &scope, settings->before, "before");
        add_timed_steps(out, &scope, settings);
        add_steps(out, &scope, settings->after, "after");
        if (!--left[owner->position]) add_class_hook(out, arena, owner, owner->settings.teardown, "teardown", device);
        arena_reset(arena);
    }
    arena_free(lasting);
    arena_free(arena);
}
