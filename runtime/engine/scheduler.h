/* Decides what a device does next, given how its trials have gone so far. It runs nothing itself. */
#pragma once
#include "plan/plan.h"

/* One case on one device, with how its trials are going. */
typedef struct {
    const PlannedCase *planned;
    Case stored;
    bool has_begun, has_failed, has_given_up, is_done;
    bool discards_output;      /* under `output: auto`, once it has printed too much */
    int failures_in_a_row;     /* of its latest trials */
    int expected_trials;       /* up to the next look at its results */
    size_t child_count;        /* that its latest attempt reported */
    int attempt_count;         /* since tare started, warm-ups included */
    double busy_seconds;       /* that those took */
    double instrument_seconds; /* the part of that in instruments' own attempts, which the budget leaves out */
} Task;

const Settings *task_settings(const Task *task);
/* Takes in how the last attempt of a trial has ended. */
void task_note_trial(Task *task, Status status);

typedef enum {
    ASSIGN_NOTHING, /* all is done, or the run is stopping */
    ASSIGN_ROUND,   /* run one trial of each task, in the order given; a duet's all start in that order */
    ASSIGN_FINISH,  /* these tasks have had all the trials that they need */
} AssignmentKind;

typedef struct {
    AssignmentKind kind;
    Task **tasks; /* they last until the scheduler is next asked */
    size_t task_count;
    int number;            /* of the trials to run, or of the last ones that were run */
    size_t dropped_count;  /* sides that sit this round out, since they have given up */
    size_t newly_expected; /* trials that have come into view since the last assignment */
} Assignment;

/* Says whether the stored trials of a case by itself, or of the sides of a comparison, are enough. */
typedef struct {
    void *context;
    bool (*is_settled)(void *context, const Task *sides, size_t count);
} StoppingRule;

/* Fills `order` with the numbers below `count`, shuffled for that round of that group. */
void draw_order(uint32_t seed, size_t group, int round, size_t *order, size_t count);

typedef struct Scheduler Scheduler;

Scheduler *scheduler_new(Arena *arena, uint32_t seed, StoppingRule rule);
/* Queues a case by itself, or the sides of one comparison, which stand together. It may be called at any time. */
void scheduler_add(Scheduler *scheduler, Task *sides, size_t count);
/* Each assignment must have been carried out, and its tasks brought up to date, before the next is asked for. */
Assignment scheduler_next(Scheduler *scheduler);
/* In place of that once the run is stopping: it finishes a group that has had its last round, and starts nothing. */
Assignment scheduler_wind_up(Scheduler *scheduler);
