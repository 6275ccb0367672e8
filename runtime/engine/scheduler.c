#include "engine/scheduler.h"

#include <math.h>

#include "stats/paired.h"

typedef struct {
    Task *sides;
    size_t count;
    Task **order;      /* of the latest assignment */
    size_t *positions; /* of those among the sides */
    int round;         /* the latest that was assigned */
    bool is_done;
} TaskGroup;

/* A block is a stretch of groups that take turns: round 1 of each, then round 2. With `order: cases` it is one group.
 */
struct Scheduler {
    Arena *arena;
    uint32_t seed;
    StoppingRule rule;
    TaskGroup **groups;
    size_t group_count;
    size_t block_start, block_end, open_in_block;
    size_t next_turn;
    TaskGroup *in_hand; /* the group whose round was assigned last, and whose results are still to be looked at */
};

const Settings *task_settings(const Task *task) { return &task->planned->method->settings; }

/* A failed control does not fail the run, so the gate needs its other pairs. Any other failure has settled the matter.
 */
void task_note_trial(Task *task, Status status) {
    enum { MOST_FAILURES_IN_A_ROW = 3 };
    if (status == STATUS_OK) {
        task->failures_in_a_row = 0;
        return;
    }
    task->has_failed = true;
    task->failures_in_a_row++;
    bool is_tolerated = status_is_failure(status) && case_may_fail(&task->stored) && !task->stored.pairing.is_new;
    if (!is_tolerated || task->failures_in_a_row >= MOST_FAILURES_IN_A_ROW) task->has_given_up = true;
}

Scheduler *scheduler_new(Arena *arena, uint32_t seed, StoppingRule rule) {
    Scheduler *scheduler = arena_allocate(arena, sizeof *scheduler);
    *scheduler = (Scheduler){.arena = arena, .seed = seed, .rule = rule};
    return scheduler;
}

void scheduler_add(Scheduler *scheduler, Task *sides, size_t count) {
    TaskGroup *group = arena_allocate(scheduler->arena, sizeof *group);
    *group = (TaskGroup){.sides = sides, .count = count};
    group->order = arena_allocate(scheduler->arena, count * sizeof(Task *));
    group->positions = arena_allocate(scheduler->arena, count * sizeof *group->positions);
    *ARENA_APPEND(scheduler->arena, scheduler->groups, scheduler->group_count) = group;
}

static bool runs_in_rounds(const Scheduler *scheduler, size_t position) {
    return position < scheduler->group_count && task_settings(scheduler->groups[position]->sides)->in_rounds;
}

static void open_next_block(Scheduler *scheduler) {
    size_t start = scheduler->block_end, end = start + 1;
    while (runs_in_rounds(scheduler, start) && runs_in_rounds(scheduler, end)) end++;
    scheduler->block_start = scheduler->next_turn = start;
    scheduler->block_end = end;
    scheduler->open_in_block = end - start;
}

/* NULL once every group is done. */
static TaskGroup *take_turn(Scheduler *scheduler) {
    if (!scheduler->open_in_block && scheduler->block_end == scheduler->group_count) return NULL;
    if (!scheduler->open_in_block) open_next_block(scheduler);
    for (;;) {
        if (scheduler->next_turn == scheduler->block_end) scheduler->next_turn = scheduler->block_start;
        TaskGroup *group = scheduler->groups[scheduler->next_turn++];
        if (!group->is_done) return group;
    }
}

/* SplitMix64's mixing of the run's seed with the place of a draw, so that a resumed run draws the same. */
static uint64_t draw(uint64_t seed, uint64_t place) {
    uint64_t bits = seed + (place + 1) * UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

void draw_order(uint32_t seed, size_t group, int round, size_t *order, size_t count) {
    uint64_t own_seed = draw(draw(seed, group), (uint64_t)round);
    for (size_t i = 0; i < count; i++) {
        size_t other = draw(own_seed, i) % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

/* The sides run in a random order, and that is all that the verdicts assume of the machine. */
static void shuffle_sides(const Scheduler *scheduler, TaskGroup *group) {
    draw_order(scheduler->seed, group->sides->planned->group, group->round, group->positions, group->count);
    for (size_t i = 0; i < group->count; i++) group->order[i] = &group->sides[group->positions[i]];
}

static const Trials *trials_of(const TaskGroup *group) { return &task_settings(group->sides)->trials; }

/* With a fixed number of trials, a failure stops nothing. */
static bool has_dropped_out(const TaskGroup *group, const Task *task) {
    return task->has_given_up && (trials_of(group)->least < trials_of(group)->most || task->stored.pairing.is_new);
}

static Assignment assign_round(Scheduler *scheduler, TaskGroup *group) {
    group->round++;
    shuffle_sides(scheduler, group);
    Assignment assignment = {.kind = ASSIGN_ROUND, .tasks = group->order, .number = group->round};
    for (size_t i = 0; i < group->count; i++) {
        if (has_dropped_out(group, group->order[i])) assignment.dropped_count++;
        else group->order[assignment.task_count++] = group->order[i];
    }
    scheduler->in_hand = group;
    return assignment;
}

static Assignment assign_finish(Scheduler *scheduler, TaskGroup *group) {
    group->is_done = true;
    scheduler->open_in_block--;
    for (size_t i = 0; i < group->count; i++) group->order[i] = &group->sides[i];
    return (Assignment){
        .kind = ASSIGN_FINISH, .tasks = group->order, .task_count = group->count, .number = group->round};
}

/* The count of comparisons is a guess on the high side, so that the budget never ends a comparison before it could be
   sure of anything. */
static Design expected_design(const TaskGroup *group) {
    enum { UNDECLARED_METRICS = 4 };
    double metrics = fmax((double)task_settings(group->sides)->metric_count, UNDECLARED_METRICS);
    return (Design){.comparisons = (double)group->sides->stored.pairing.treatments * metrics,
                    .least = (size_t)trials_of(group)->least,
                    .most = (size_t)trials_of(group)->most,
                    .is_sequential = group->sides->stored.pairing.is_sequential};
}

/* A side has ended if it has given up, or if it had stopped at this round before the run was resumed. */
static bool have_all_sides_ended(const TaskGroup *group) {
    for (size_t i = 0; i < group->count; i++)
        if (!group->sides[i].has_given_up && group->round < group->sides[i].stored.planned) return false;
    return true;
}

static double busy_seconds(const TaskGroup *group) {
    double seconds = 0;
    for (size_t i = 0; i < group->count; i++)
        seconds += group->sides[i].busy_seconds - group->sides[i].instrument_seconds;
    return seconds;
}

static bool is_over_budget(const TaskGroup *group) {
    double budget = trials_of(group)->budget;
    if (!budget || busy_seconds(group) < budget) return false;
    Design design = expected_design(group);
    return group->count == 1 || (size_t)group->round >= design_fewest_pairs(&design);
}

static bool has_enough(const Scheduler *scheduler, const TaskGroup *group) {
    if (group->round < trials_of(group)->least) return false;
    if (group->round >= trials_of(group)->most || have_all_sides_ended(group) || is_over_budget(group)) return true;
    if (group->round < group->sides->expected_trials) return false;
    /* While a resumed run only passes over stored trials, the store is ahead of the round, and cannot speak for it. */
    if (busy_seconds(group) == 0) return false;
    return scheduler->rule.is_settled(scheduler->rule.context, group->sides, group->count);
}

/* Each look reads all the trials of all the children. With many, that would take longer than the pairs that it saves.
 */
static int next_look(const TaskGroup *group) {
    enum { MOST_CHILDREN_FOR_CLOSE_LOOKS = 20 };
    if (group->count == 1) return group->round + group->round / 4 + 1;
    Design design = expected_design(group);
    if (group->sides->child_count > MOST_CHILDREN_FOR_CLOSE_LOOKS)
        return (int)design_next_full_look(&design, (size_t)group->round);
    return (int)design_next_look(&design, (size_t)group->round);
}

/* After a look that settled nothing, sets the next. Gives the number of trials that this adds. */
static size_t plan_next_look(TaskGroup *group) {
    int round = group->round;
    if (round < group->sides->expected_trials) return 0;
    int next = next_look(group);
    if (next > trials_of(group)->most) next = trials_of(group)->most;
    for (size_t i = 0; i < group->count; i++) group->sides[i].expected_trials = next;
    return group->count * (size_t)(next - round);
}

Assignment scheduler_next(Scheduler *scheduler) {
    TaskGroup *last = scheduler->in_hand;
    scheduler->in_hand = NULL;
    if (last && has_enough(scheduler, last)) return assign_finish(scheduler, last);
    size_t newly_expected = last ? plan_next_look(last) : 0;

    TaskGroup *group = take_turn(scheduler);
    if (!group) return (Assignment){.kind = ASSIGN_NOTHING};
    Assignment assignment = assign_round(scheduler, group);
    assignment.newly_expected = newly_expected;
    return assignment;
}

/* A round that was cut short must not be taken for a place to stop, unless it is the last in any case. */
Assignment scheduler_wind_up(Scheduler *scheduler) {
    TaskGroup *last = scheduler->in_hand;
    scheduler->in_hand = NULL;
    if (last && last->round >= trials_of(last)->most) return assign_finish(scheduler, last);
    return (Assignment){.kind = ASSIGN_NOTHING};
}
