#include "unit.h"

#include <string.h>

#include "engine/scheduler.h"

/* The stopping rule of these tests: the trials are enough from this round on. */
static int settled_from;

static bool is_settled(void *context, const Task *sides, size_t count) {
    (void)context;
    (void)count;
    return sides->attempt_count >= settled_from;
}

/* One task for each letter, as the sides of one comparison. */
static Task *add_group(Arena *arena, Scheduler *scheduler, const char *letters, Settings settings) {
    Method *method = arena_allocate(arena, sizeof *method);
    method->settings = settings;
    size_t count = strlen(letters);
    Task *tasks = arena_allocate(arena, count * sizeof *tasks);
    for (size_t i = 0; i < count; i++) {
        PlannedCase *planned = arena_allocate(arena, sizeof *planned);
        *planned = (PlannedCase){.method = method, .id = &letters[i], .side_count = count};
        tasks[i] = (Task){.planned = planned,
                          .stored = {.planned = settings.trials.most, .pairing = {.treatments = 1}},
                          .expected_trials = settings.trials.least};
    }
    scheduler_add(scheduler, tasks, count);
    return tasks;
}

/* Carries out all assignments. It gives a letter for each trial, and a dot for each group that is finished. */
static const char *run_all(Arena *arena, Scheduler *scheduler) {
    Buffer done = {0};
    for (Assignment next = scheduler_next(scheduler); next.kind != ASSIGN_NOTHING; next = scheduler_next(scheduler)) {
        if (next.kind == ASSIGN_FINISH) buffer_add_byte(&done, '.');
        for (size_t i = 0; next.kind == ASSIGN_ROUND && i < next.task_count; i++) {
            buffer_add_byte(&done, *next.tasks[i]->planned->id);
            next.tasks[i]->attempt_count++;
            next.tasks[i]->busy_seconds += 1;
        }
    }
    return buffer_finish(&done, arena);
}

static Scheduler *new_scheduler(Arena *arena) { return scheduler_new(arena, 7, (StoppingRule){NULL, is_settled}); }

TEST(groups_in_rounds_take_turns_and_others_run_whole) {
    Arena *arena = arena_new();
    Scheduler *scheduler = new_scheduler(arena);
    add_group(arena, scheduler, "a", (Settings){.trials = {2, 2}});
    add_group(arena, scheduler, "b", (Settings){.trials = {3, 3}, .in_rounds = true});
    add_group(arena, scheduler, "c", (Settings){.trials = {2, 2}, .in_rounds = true});
    add_group(arena, scheduler, "d", (Settings){.trials = {1, 1}});
    assert_string_equal(run_all(arena, scheduler), "aa.bcbc.b.d.");
    arena_free(arena);
}

TEST(a_case_can_be_added_after_the_others_have_finished) {
    Arena *arena = arena_new();
    Scheduler *scheduler = new_scheduler(arena);
    add_group(arena, scheduler, "a", (Settings){.trials = {1, 1}});
    assert_string_equal(run_all(arena, scheduler), "a.");
    add_group(arena, scheduler, "b", (Settings){.trials = {2, 2}});
    assert_string_equal(run_all(arena, scheduler), "bb.");
    arena_free(arena);
}

TEST(a_comparison_stops_only_at_a_look_and_both_sides_go_first) {
    Arena *arena = arena_new();
    Scheduler *scheduler = new_scheduler(arena);
    const Task *sides = add_group(arena, scheduler, "ab", (Settings){.trials = {10, 320}});
    settled_from = 21;
    const char *done = run_all(arena, scheduler);
    assert_int_equal(sides[0].attempt_count, 40);
    assert_int_equal(sides[1].attempt_count, 40);
    int led_by_a = 0;
    for (size_t round = 0; round < 40; round++) {
        assert_int_not_equal(done[2 * round], done[2 * round + 1]);
        if (done[2 * round] == 'a') led_by_a++;
    }
    assert_in_range(led_by_a, 10, 30);
    arena_free(arena);
}

TEST(a_round_that_is_cut_short_finishes_nothing) {
    Arena *arena = arena_new();
    Scheduler *scheduler = new_scheduler(arena);
    add_group(arena, scheduler, "ab", (Settings){.trials = {1, 5}});
    settled_from = 0;
    assert_int_equal(scheduler_next(scheduler).kind, ASSIGN_ROUND);
    assert_int_equal(scheduler_wind_up(scheduler).kind, ASSIGN_NOTHING);
    arena_free(arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(groups_in_rounds_take_turns_and_others_run_whole),
                                       cmocka_unit_test(a_case_can_be_added_after_the_others_have_finished),
                                       cmocka_unit_test(a_comparison_stops_only_at_a_look_and_both_sides_go_first),
                                       cmocka_unit_test(a_round_that_is_cut_short_finishes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
