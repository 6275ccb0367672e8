/* Fills the tables through which the core reaches Lua. The policy behind each is in lua/stdlib/internal. */
#include "base/message.h"
#include "script/binding.h"

#define ARGUMENTS(...) ((const Value *const[]){__VA_ARGS__, NULL})
#define HARDWARE "tare.internal.hardware"
#define INSTRUMENTS "tare.internal.instruments"
#define EXPRESSIONS "tare.internal.expressions"
#define REPORTING "tare.internal.reporting"
#define PARSING "tare.internal.parsing"

/* A failure while a recipe is being checked is the input's: nothing has run. */
static const Value *checking(const Value *result, Error *error) {
    if (!result) error->exit_code = EXIT_INPUT;
    return result;
}

/* Takes the names of a module and of its function, and then the arguments. */
static int call_module(lua_State *L) {
    lua_getglobal(L, "require");
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    lua_getfield(L, -1, lua_tostring(L, 2));
    lua_replace(L, 2);
    lua_pop(L, 1);
    lua_call(L, lua_gettop(L) - 2, 1);
    return 1;
}

static const Value *evaluate_recipe(void *script, const Source *source, Arena *arena, Error *error) {
    const Value *path = value_text(arena, source->path);
    return checking(script_call(script, "tare.internal.modules", "run_recipe",
                                ARGUMENTS(path, value_bytes(arena, source->text, source->length)), NULL, arena, error),
                    error);
}

static const Value *expand(void *script, const char *suite, const Value *options, const Value *place, Arena *arena,
                           Error *error) {
    return checking(script_call(script, "tare.internal.suites", "expand",
                                ARGUMENTS(value_text(arena, suite), options, place), options, arena, error),
                    error);
}

static const Value *names_of(const Scope *scope) {
    Value *names = value_map(scope->arena);
    value_put(names, "params", value_overlay(scope->arena, scope->params, NULL));
    value_put(names, "vars", value_overlay(scope->arena, scope->vars, NULL));
    return value_spelt(scope->arena, names);
}

static bool check_expression(void *script, const Value *expression, const Scope *scope, Error *error) {
    return checking(script_call(script, EXPRESSIONS, "check",
                                ARGUMENTS(value_text(scope->arena, expression->text), names_of(scope)), NULL,
                                scope->arena, error),
                    error);
}

static const Value *call_about_entry(Script *script, const char *function, const HardwareEntry *entry, Arena *arena,
                                     Error *error) {
    return script_call(script, HARDWARE, function,
                       ARGUMENTS(value_text(arena, entry->name), value_text(arena, entry->kind), entry->options),
                       entry->options, arena, error);
}

static bool check_hardware(void *script, const HardwareEntry *entry, Error *error) {
    return checking(call_about_entry(script, "check", entry, entry->options->arena, error), error);
}

static bool check_parser(void *script, const char *format, Arena *arena, Error *error) {
    return checking(script_call(script, PARSING, "check", ARGUMENTS(value_text(arena, format)), NULL, arena, error),
                    error);
}

static bool check_instrument(void *script, const char *name, const Value *use, Arena *arena, Error *error) {
    return checking(
        script_call(script, INSTRUMENTS, "check", ARGUMENTS(value_text(arena, name), use), NULL, arena, error), error);
}

static const Value *find_devices(void *script, const HardwareEntry *entry, Arena *arena, Error *error) {
    const Value *devices = call_about_entry(script, "find", entry, arena, error);
    if (!devices) error->exit_code = EXIT_SYSTEM;
    return devices;
}

static Interpreter *open_interpreter(void *context, const char *directory) {
    Script *script = script_open(((Script *)context)->workspace, NULL);
    script_set_directory(script, directory);
    return (Interpreter *)script;
}

static void close_interpreter(Interpreter *interpreter) { script_close((Script *)interpreter); }

static const Value *call_kind(Interpreter *interpreter, const char *function, const Value *const *arguments,
                              Arena *arena, Error *error) {
    return script_call((Script *)interpreter, HARDWARE, "call",
                       ARGUMENTS(value_text(arena, function), arguments[0], arguments[1]), NULL, arena, error);
}

static const Value *call_instruments(Interpreter *interpreter, const char *function, const Value *const *arguments,
                                     Arena *arena, Error *error) {
    return script_call((Script *)interpreter, INSTRUMENTS, function, arguments, NULL, arena, error);
}

static const Value *evaluate(Interpreter *interpreter, const char *expression, const Value *metrics, const Scope *scope,
                             Error *error) {
    return script_call((Script *)interpreter, EXPRESSIONS, "evaluate",
                       ARGUMENTS(value_text(scope->arena, expression), names_of(scope), metrics), NULL, scope->arena,
                       error);
}

typedef struct {
    Sink sink;
    Arena *arena; /* holds one finding at a time */
} Emitter;

/* The emitter lives only as long as the call to `parse`, which then takes it out of the closure. */
static int emit(lua_State *L) {
    const Emitter *emitter = lua_touserdata(L, lua_upvalueindex(1));
    if (!emitter) return luaL_error(L, "emit was called after its parser had returned");
    luaL_checktype(L, 1, LUA_TTABLE);
    Error error;
    arena_reset(emitter->arena);
    const Value *finding = check_value(L, 1, emitter->arena, SIZE_MAX);
    return emitter->sink.take(emitter->sink.context, finding, &error) ? 0 : raise_refusal(L, &error);
}

static bool parse(Interpreter *interpreter, Part part, const Value *about, Sink sink, Error *error) {
    lua_State *L = ((Script *)interpreter)->state;
    Arena *arena = arena_new();
    Value *source = value_overlay(arena, about, NULL);
    value_put_text(source, "path", part.path);
    value_put_text(source, "name", part.name);
    value_put_number(source, "offset", (double)part.offset);
    value_put(source, "is_raw", value_flag(arena, part.is_raw));
    value_put_text(source, "sequel", part.sequel);
    Emitter emitter = {sink, arena};
    lua_pushlightuserdata(L, &emitter);
    lua_pushcclosure(L, emit, 1);
    lua_pushcfunction(L, call_module);
    lua_pushliteral(L, PARSING);
    lua_pushliteral(L, "parse");
    push_value(L, source);
    lua_pushvalue(L, -5);
    bool ok = protected_call(L, 4, NULL, error);
    arena_free(arena);
    lua_pop(L, ok);
    lua_pushnil(L);
    lua_setupvalue(L, -2, 1);
    lua_pop(L, 1);
    if (!ok) error->exit_code = EXIT_INPUT;
    return ok;
}

static const Value *resolve(void *script, const char *url, const Value *options, Arena *arena, Error *error) {
    return script_call(script, "tare.internal.sources", "resolve", ARGUMENTS(value_text(arena, url), options), NULL,
                       arena, error);
}

static void notify(Script *script, const char *event, const Value *first, const Value *second) {
    Arena *arena = arena_new();
    Error error;
    if (!script_call(script, REPORTING, "notify", ARGUMENTS(value_text(arena, event), first, second), NULL, arena,
                     &error))
        error_print(&error);
    arena_free(arena);
}

static void on_start(void *script, const Value *run) { notify(script, "on_start", run, NULL); }
static void on_trial(void *script, const Value *trial, const Value *subject) {
    notify(script, "on_trial", trial, subject);
}
static void on_case(void *script, const Value *subject) { notify(script, "on_case", subject, NULL); }

static bool add_reporter(void *script, const Value *reporter, Listener *listener, Error *error) {
    const Value *events = script_call(script, REPORTING, "add", ARGUMENTS(reporter), value_get(reporter, "options"),
                                      reporter->arena, error);
    listener->context = script;
    if (value_get_flag(events, "on_start", false)) listener->on_start = on_start;
    if (value_get_flag(events, "on_trial", false)) listener->on_trial = on_trial;
    if (value_get_flag(events, "on_case", false)) listener->on_case = on_case;
    return checking(events, error);
}

static int load_result(lua_State *L) {
    Error error;
    if (!push_result(L, lua_touserdata(L, lua_upvalueindex(1)), lua_touserdata(L, lua_upvalueindex(2)),
                     lua_toboolean(L, 1) ? READ_SERIES : READ_TRIALS,
                     lua_toboolean(L, 2) ? CASES_ON_DEMAND : CASES_IN_TABLES, &error))
        return raise_failure(L, &error);
    return 1;
}

static bool report(void *script, Store *store, const Result *result) {
    lua_State *L = ((Script *)script)->state;
    lua_pushcfunction(L, call_module);
    lua_pushliteral(L, REPORTING);
    lua_pushliteral(L, "report");
    lua_pushlightuserdata(L, store);
    lua_pushlightuserdata(L, (void *)result);
    lua_pushcclosure(L, load_result, 2);
    Error error;
    ((Script *)script)->reported_store = store;
    bool has_returned = protected_call(L, 3, NULL, &error);
    ((Script *)script)->reported_store = NULL;
    if (!has_returned) return !error_print(&error);
    bool ok = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return ok;
}

static void set_directory(void *script, const char *directory) { script_set_directory(script, directory); }

static int run_another(void *script, const Subcommand *command, Invocation *invocation) {
    return script_run_command(command, invocation, ((Script *)script)->run_command);
}

CommandExtensions script_extensions(Script *script) {
    return (CommandExtensions){
        .context = script,
        .recipe = {script, evaluate_recipe},
        .plan = {script, expand, check_expression, check_hardware, check_parser, check_instrument},
        .engine = {.context = script,
                   .find_devices = find_devices,
                   .resolve = resolve,
                   .open = open_interpreter,
                   .close = close_interpreter,
                   .call_kind = call_kind,
                   .call_instruments = call_instruments,
                   .metrics = {evaluate, parse}},
        .set_directory = set_directory,
        .add_reporter = add_reporter,
        .report = report,
        .run_another = run_another,
    };
}

int script_run_command(const Subcommand *command, Invocation *invocation, CommandRunner *run_command) {
    if (!invocation_complete(invocation, command)) return invocation_fail(invocation);
    Script *script = script_open(invocation->workspace, run_command);
    invocation->lua = script_extensions(script);
    int exit_code = command->run(invocation);
    script_close(script);
    return exit_code;
}
