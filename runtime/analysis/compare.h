/* Verdicts, from the trials of cases that ran in pairs. The sides of a comparison stand together in a run, the control
   first. What the plan decided is in each one's rules, under `compare` and `pairing`. */
#pragma once
#include "analysis/analysis.h"
#include "stats/paired.h"

/* Remembers the last control. Start it zeroed. */
typedef struct {
    Arena *arena;
    const char *side;
    Value *positions; /* of the control's family in `members`, by their names within it */
    Columns *members;
    const char **ids; /* of those members */
    size_t member_count;
    bool is_finished;
} Comparer;

/* Takes a run's analysed families in order. Appends to the list `comparisons`, in the shape of docs/results.md, and
   may add warnings to the family. */
void comparer_add(Comparer *comparer, Family *family, Value *comparisons);
void comparer_free(Comparer *comparer);
bool comparisons_have(const Value *comparisons, Verdict verdict);

/* Whether the median of each metric that would be compared is known to within this share of itself. */
bool family_is_precise(Family *family, double precision);
/* A control among variants: its failure is only a warning, since the change may be the very cure. */
bool case_is_excused(const Case *subject);

/* What is judged, and how: ledger.c goes by the same rules. */
typedef struct {
    Case *member;
    const Column *column;
} Subject;

bool is_sound(const Case *subject);
Subject *choose_subjects(Family *family, size_t *count);
Design design_for(const Subject *subject, size_t subject_count);
void warn_of_absent(Family *family, const Subject *subjects, size_t count);
bool has_number(const Case *analysed, const char *metric);
