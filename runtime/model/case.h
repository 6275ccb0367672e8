/* A case is one method of a class, with one set of parameters, in one variant, on one device. */
#pragma once
#include "model/profile.h"
#include "model/rules.h"
#include "model/trial.h"

typedef struct {
    int64_t row, parent_row; /* in the store; 0 for none */
    const char *id, *class_name, *method, *parent, *device, *variant;
    const Value *params; /* a map of texts, in the recipe's order */
    const Rules *rules;  /* a child has its parent's rules and pairing */
    Pairing pairing;
    int planned;   /* trials; 0 for a case that is not scheduled itself */
    Status status; /* stored only where the trials don't decide it, as after a failed set-up */
    const char *message, *log;
    Value *warnings;
    const Value *extra;
    const Profile *profile; /* NULL if it has none; a child never has */
    Trial *trials;          /* by number, then attempt */
    size_t trial_count;
    MetricSummaries metrics; /* from the analysis, as is the next */
    bool has_failed_check;
    Value *bands; /* for each curve that is held to a golden one: its steps, and what is allowed at each; or NULL */
    /* As it is stored; NULL before that. If a later import calls this benchmark otherwise, it is that one's key. */
    const char *key;
} Case;

/* A tree is analysed in memory, at about 600 bytes a trial. A child's trials count towards the second limit too. */
enum { TREE_MAX_CHILDREN = 100000, TREE_MAX_TRIALS = 10000000 };

/* A case, followed by the child cases that its trials have reported. All of it lives in `arena`. */
typedef struct {
    Arena *arena;
    Case *cases;
    size_t count;
} CaseTree;

/* What one attempt gave for one case. An attempt has one for the scheduled case, and then one for each child. */
typedef struct {
    Case *owner;
    Trial *trial;
} CaseTrial;

/* `Class.method[a=1,b=2]`. An imported case may have no class. */
char *case_id(Arena *arena, const char *class_name, const char *method, const Value *params);
/* The same with parameters sorted by name, so that reordering a matrix splits no history. */
char *case_key(Arena *arena, const char *class_name, const char *method, const Value *params);
const char *case_own_key(Arena *arena, const Case *of);
/* What the sides of one comparison have in common: the key, less the parameter or method that they differ in. */
char *case_group_key(Arena *arena, const char *class_name, const char *method, const Value *params, const char *by);
const char *variant_label(Arena *arena, const char *name, const char *variant); /* `name` itself for no variant */

/* `method` and `params` are whole: with those of the parent. */
Case case_child(Arena *arena, const Case *parent, const char *method, const Value *params, const Value *extra);

/* True for the last attempt of its number, which is the only one that counts. */
bool case_trial_counts(const Case *of, size_t position);
/* A control among variants may fail without failing the run, since the change under test may be the very cure. */
bool case_may_fail(const Case *of);

Value *case_to_value(Arena *arena,
                     const Case *of); /* the shape of docs/reference/results.md; it borrows from the case */
Value *case_outline_to_value(Arena *arena, const Case *of); /* the same, with an empty list of trials */
