#include "engine/build.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "engine/side.h"
#include "fetch/cache.h"
#include "fetch/digest.h"
#include "plan/shell.h"
#include "process/helper.h"
#include "recipe/source.h"

enum { SHOWN_BYTES = 1500, DIGEST_BYTES = 128 };

static const char *const COMPILER_VARIABLES[] = {
    "AR",
    "AS",
    "CC",
    "CPP",
    "CXX",
    "FC",
    "LD",
    "NVCC",
    "CUDACXX",
    "RUSTC",
    "ASFLAGS",
    "CFLAGS",
    "CPPFLAGS",
    "CXXFLAGS",
    "FFLAGS",
    "LDFLAGS",
    "LDLIBS",
    "CUDAFLAGS",
    "NVCC_APPEND_FLAGS",
    "CPATH",
    "LIBRARY_PATH",
    "PKG_CONFIG_PATH",
    "CUDA_HOME",
    "TORCH_CUDA_ARCH_LIST",
    "CMAKE_ARGS",
    "CMAKE_BUILD_TYPE",
    "CMAKE_PREFIX_PATH",
    "CMAKE_TOOLCHAIN_FILE",
    "RUSTFLAGS",
    "RUSTUP_TOOLCHAIN",
    "CARGO_BUILD_TARGET",
    "GOFLAGS",
    "GOAMD64",
    "CGO_CFLAGS",
    "CGO_ENABLED",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
};

static Scope scope_of(const Provision *work, const Variant *variant) {
    return settings_scope(work->arena, &variant->settings, NULL, "", 0, NULL);
}

static const char *build_directory(const Provision *work, const Variant *variant) {
    Scope scope = scope_of(work, variant);
    const char *root = plan_root(work->plan, &variant->settings);
    return value_get(variant->overrides, "cwd") ? settings_directory(&variant->settings, &scope, root) : root;
}

const char *build_text(const Provision *work, const Variant *variant) {
    Scope scope = scope_of(work, variant);
    Buffer text = {0};
    buffer_add_text(&text, json_text(work->arena, scope.env));
    for (size_t i = 0; i < variant->settings.build.count; i++)
        buffer_format(&text, "\n%s", command_text(&scope, variant->settings.build.items[i].command));
    return buffer_finish(&text, work->arena);
}

const char *build_key(const Provision *work, const Variant *variant) {
    Arena *arena = work->arena;
    Value *parts = value_list(arena);
    value_push_text(parts, build_text(work, variant));
    value_push(parts, value_overlay(arena, variant->settings.vars, NULL));
    value_push_text(parts, value_get_text(variant->overrides, "cwd"));
    for (size_t i = 0; i < COUNT_OF(COMPILER_VARIABLES); i++) value_push_text(parts, getenv(COMPILER_VARIABLES[i]));
    /* A class's set-up may build too, with settings of its own. */
    const Value *classes = value_get(work->plan->recipe.tree, "benchmarks");
    for (size_t i = 0; i < value_count(classes); i++) {
        const Value *level = value_at(classes, i);
        if (!value_get(level, "setup")) continue;
        value_push(parts, value_get(level, "setup"));
        value_push(parts, value_overlay(arena, value_get(level, "env"), NULL));
        value_push(parts, value_overlay(arena, value_get(level, "vars"), NULL));
    }
    return digest_text(arena, "sha256", json_text(arena, value_spelt(arena, parts)));
}

static const char *ending_of(const Value *text) {
    return text->text + (text->length > SHOWN_BYTES ? text->length - SHOWN_BYTES : 0);
}

bool build_variant(const Provision *work, const Variant *variant, Error *error) {
    Arena *arena = work->arena;
    Settings settings = variant->settings;
    settings.root = plan_root(work->plan, &settings);
    Scope scope = settings_scope(arena, &settings, NULL, "", 0, NULL);
    const char *directory = build_directory(work, variant);
    /* A Makefile's $(PWD) is whatever the environment says, which would be the working tree for every side. */
    Value *variables = side_variables(arena, variant, NULL, scope.env);
    value_put_text(variables, "PWD", directory);

    const char *name = variant_label(arena, value_get_text(work->plan->recipe.tree, "name"), variant->name);
    for (const Step *step = settings.build.items; step < settings.build.items + settings.build.count; step++) {
        Command command = {.arguments = command_arguments(&scope, step->command),
                           .environment = environment_words(arena, variables),
                           .directory = directory,
                           .timeout = step->timeout};
        work->progress(&(Progress){.subject = name, .activity = "build", .is_new = true, .total = 1});
        Captured done = helper_run(command, NULL, arena);
        if (outcome_is_success(&done.outcome)) continue;
        if (done.output->length || done.errors->length) message("%s%s", ending_of(done.output), ending_of(done.errors));
        fail_system(error, "%s failed: %s", variant_label(arena, "the build", variant->name),
                    outcome_describe(&done.outcome, &command, arena));
        return error_place(error, step->command);
    }
    return true;
}

static void warn_of_shared_folder(const Provision *work, const Variant *variant) {
    Value *used = value_map(work->arena);
    Scope scope = scope_of(work, variant);
    for (size_t i = 0; i < variant->settings.build.count; i++)
        placeholders_check(&scope, variant->settings.build.items[i].command, false, used, &(Error){0});
    if (!variant->settings.build.count || value_get(used, "variant")) return;
    for (const Variant *other = work->plan->variants; other < variant; other++)
        if (text_equal(build_directory(work, other), build_directory(work, variant)) &&
            !text_equal(build_text(work, other), build_text(work, variant)))
            warnings_add(work->run->warnings,
                         arena_format(work->arena,
                                      "\"%s\" and \"%s\" are built in one folder, so both may have run the last build; "
                                      "put {{variant}} in the path of what is built",
                                      other->name, variant->name));
}

/* New settings give the control a fresh build, while `make` may see no reason to touch the working tree's. */
static void warn_of_stale_working_tree(const Provision *work, const Variant *tree) {
    Arena *arena = work->arena;
    const char *recipe = work->plan->recipe.path ? work->plan->recipe.path : work->plan->recipe.directory;
    const char *path = cache_path(arena, "builds", recipe), *key = build_key(work, tree);
    Buffer last = {0};
    Error unused;
    if (file_read(path, DIGEST_BYTES, &last, &unused) && !text_equal(last.data, key))
        warnings_add(work->run->warnings,
                     "the build's settings have changed since the last comparison, and the working tree may have kept "
                     "what was built before; clean it, or use `--at .`");
    buffer_free(&last);
    file_write(path, key, strlen(key), &unused);
}

void build_warn_of_doubts(const Provision *work) {
    const Plan *plan = work->plan;
    for (size_t i = 1; i < plan->variant_count; i++) warn_of_shared_folder(work, &plan->variants[i]);
    if (plan->request.against && !plan->request.at && plan->settings.build.count)
        warn_of_stale_working_tree(work, &plan->variants[1]);
}
