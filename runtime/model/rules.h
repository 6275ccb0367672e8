/* What a recipe says about judging a case, and where the plan has placed it in a comparison. Both are stored with the
   case, so that it can be judged without the recipe. Every default of theirs is in rules.c. */
#pragma once
#include "base/value.h"

/* The bounds on one metric. They stay as they were written, since their unit is not known until the metric's is. */
typedef struct {
    const char *metric;
    const Value *min, *max;
    const Value *allowed;  /* a list, or NULL */
    const char *statistic; /* what is held to the bounds; NULL for every trial's value */
    const Value *against;  /* names a golden run; the bounds are then distances from its figures */
    const Value *within;   /* such a distance on both sides */
} Check;

typedef struct {
    Check *items;
    size_t count;
} Checks;

typedef struct {
    const char *metric;
    double fraction;
} Threshold;

/* What makes the gate fail. */
typedef struct {
    bool worse, inconclusive, missing;
} FailOn;

typedef struct {
    const char *const *metrics; /* ends in NULL; is NULL where the default choice applies */
    const char *const *exact;   /* ends in NULL */
    double threshold;
    Threshold *thresholds;
    size_t threshold_count;
    double drift; /* how far the machine may have moved between stored runs */
    FailOn fail_on;
    const char *by, *control;
    bool is_duet;
    bool is_timeboxed; /* it loops for a set time however fast it is, so only the time that it reports says anything */
} CompareRules;

typedef struct {
    const Value *written; /* the map that all the rest is read from, with the recipe's keys and places */
    Checks checks, warnings;
    bool expects_failure, counts_instructions;
    bool gates; /* the case counts towards the exit code */
    CompareRules compare;
    const Value *golden;  /* what analysis/golden.h has taken from the golden runs, or NULL */
    const char *searched; /* of a search's own case: the parameter */
    const char *tried;    /* the same of one of its tries */
} Rules;

/* A case's place among the sides of a comparison. When it is zeroed, the case is not paired. */
typedef struct {
    const char *side; /* its variant, or its value of `compare.by` */
    bool is_control;
    bool is_new;        /* it is a control whose revision does not have the benchmark */
    bool is_duet;       /* the sides run at the same time, on one CPU */
    bool is_sequential; /* as a Design's. It is stored, so that a run keeps the verdicts that it stopped at. */
    size_t treatments;  /* of the whole run on all its devices, since they share the chance of a false alarm */
    size_t least, most; /* pairs */
} Pairing;

extern const Rules DEFAULT_RULES;

/* Reads a map with any of checks, warn, expect, gate, measure, compare, golden, search and try. The rules borrow from
 * it. */
const Rules *rules_from_value(Arena *arena, const Value *written);
/* The same rules, with the keys of the map `compare` in place of their own. */
const Rules *rules_overridden(Arena *arena, const Rules *rules, const Value *compare);
/* The same rules, with one more key. */
const Rules *rules_with(Arena *arena, const Rules *rules, const char *key, const Value *value);
double rules_threshold(const Rules *rules, const char *metric);
FailOn rules_fail_on(const Rules *rules); /* nothing, for a case that does not gate */

/* Adds words with commas between them. False if one is neither `never` nor the name of a member. */
bool fail_on_read(FailOn *fail_on, const char *words);
bool fail_on_is_set(FailOn fail_on);

Pairing pairing_from_value(Arena *arena, const Value *encoded);
Value *pairing_to_value(Arena *arena, const Pairing *pairing);

/* A percentage as a recipe has it, such as "2%", as a fraction: 0.02. */
double fraction_of_percentage(const Value *percentage, double otherwise);
