#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "engine/attempt.h"
#include "engine/engine.h"
#include "script/script.h"

/* Each side waits for the other to have started, so both time out unless they are in flight together. */
static const char RECIPE[] = "timeout: 60s\n"
                             "metrics: {side: {match: 'side=(\\d)'}}\n"
                             "benchmarks:\n"
                             "  A:\n"
                             "    matrix: {n: [1, 2]}\n"
                             "    methods:\n"
                             "      m: touch {{n}}; until [ -e 1 ] && [ -e 2 ]; do sleep 0.01; done; echo side={{n}}\n";

static void ignore_progress(const Progress *progress) { (void)progress; }

static void run_both_at_once(Worker *worker, Arena *arena) {
    DeviceSession session = {.recorder = worker->recorder, .meter = worker->meter, .device = &worker->device};
    Error error;
    assert_true(session_open(&session, &error));
    ClassInstance instance;
    class_set_up(&instance, &session, worker->tasks->planned->method->owner);

    Probes probes[2] = {0};
    Attempt *attempts[2];
    for (size_t i = 0; i < 2; i++) {
        AttemptSpec spec = {
            .instance = &instance, .planned = worker->tasks[i].planned, .number = 1, .probes = &probes[i]};
        attempts[i] = attempt_prepare(spec, arena);
    }
    for (size_t i = 0; i < 2; i++) attempt_start(attempts[i]);
    for (size_t i = 0; i < 2; i++) attempt_wait(attempts[i]);
    for (size_t i = 0; i < 2; i++) {
        attempt_read(attempts[i]);
        const Trial *trial = &attempt_tidy(attempts[i]).builder->own->trial;
        assert_int_equal(trial->status, STATUS_OK);
        assert_true(trial_sample(trial, "side")->value == (double)i + 1);
        assert_int_equal(trial_sample(trial, "side")->series_count, 1);
        probes_close(&probes[i]);
    }
    class_tear_down(&instance);
    session_close(&session);
}

TEST(two_attempts_can_be_in_flight_on_one_device) {
    Arena *arena = arena_new();
    Error error;
    char folder[] = "/tmp/tare-attempt-XXXXXX";
    assert_non_null(mkdtemp(folder));
    const char *path = path_join(arena, folder, "tare.yaml");
    assert_true(file_write(path, RECIPE, strlen(RECIPE), &error));

    Script *script = script_open(folder, NULL);
    CommandExtensions lua = script_extensions(script);
    Recipe recipe;
    Plan plan;
    Request request = request_from_value(arena, NULL);
    assert_true(recipe_load(arena, path, lua.recipe, &recipe, &error));
    assert_true(plan_build(arena, &recipe, &request, &lua.plan, &plan, &error));
    Run run = run_new(arena, "both");
    RunConfig config = {.arena = arena,
                        .plan = &plan,
                        .store = store_open_private(folder, &error),
                        .run = &run,
                        .lua = lua.engine,
                        .listener = {.progress = ignore_progress}};
    Engine *engine = engine_open(&config, &error);
    assert_non_null(engine);
    run_both_at_once(engine->workers, arena);

    store_close(config.store);
    script_close(script);
    directory_remove(folder);
    arena_free(arena);
}

int main(void) {
    interrupt_prepare();
    const struct CMUnitTest tests[] = {cmocka_unit_test(two_attempts_can_be_in_flight_on_one_device)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
