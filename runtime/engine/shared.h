/* What the engine's threads share. Workers take turns at the store under one lock, which spares each trial the two
   wake-ups of handing it to another thread. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "engine/engine.h"

typedef struct {
    const Job *job;
    bool is_resumed;
    atomic_bool is_stopping; /* no further trial starts */
    atomic_bool has_lost_device, is_detached;
    const char *journal;  /* the job's, once what earlier ones hold is read */
    pthread_mutex_t lock; /* guards the job's arena, store, run and audience, and all below */
    atomic_bool has_failed;
    Error error; /* the first */
    Progress progress;
    double progress_time, busy_seconds;
    int64_t timed_count;
    size_t device_count;
} Shared;

bool shared_should_stop(Shared *shared);
void shared_fail(Shared *shared, const Error *error); /* and stop */
void shared_warn(Shared *shared, const char *warning);
void shared_add_phase(Shared *shared, const char *phase, double seconds);
void shared_add_facts(Shared *shared, const char *device, const Value *facts);

/* `own_seconds` is what one of the subject's remaining trials is expected to take, or 0 if none has finished. */
void shared_show(Shared *shared, Progress progress, double own_seconds);
void shared_show_again(Shared *shared);
void shared_count(Shared *shared, int64_t count, double seconds); /* 0 seconds for those that were passed over */

/* The first entry is of the scheduled case, and the others are of its children. */
void shared_store_attempt(Shared *shared, const Entry *entries, size_t count);
void shared_set_status(Shared *shared, Case *subject, Status status, const char *message, const char *log);
void shared_warn_case(Shared *shared, const Case *subject, const char *warning);
void shared_last_attempt(Shared *shared, const Case *subject, int number, int *attempt, Status *status);
bool shared_has_attempt(Shared *shared, const Case *subject, const Trial *trial); /* that one, or a later one */
void shared_visit(Shared *shared, const Case *subject, FamilyVisitor *visit, void *context); /* under the lock */
double shared_last_time(Shared *shared, const Case *subject);   /* its wall_time in the history, or NaN */
const char *shared_keep_text(Shared *shared, const char *text); /* a copy that lasts as long as the job */
/* Where one thread has the store to itself, the writes between these two are one transaction. */
void shared_begin_batch(Shared *shared);
void shared_end_batch(Shared *shared);
void shared_expect(Shared *shared, int64_t count); /* more trials than the progress has counted on */
void shared_set_planned(Shared *shared, Case *subject, int planned);
/* Whether a case that is not compared has its precision, or `count` sides all have their verdicts. */
bool shared_is_settled(Shared *shared, const Case *const *sides, size_t count, double precision);
void shared_finish_case(Shared *shared, const Case *subject);
