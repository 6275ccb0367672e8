/* Patterns that choose cases: `Class`, `Class.method`, a case id, `Class.filter:REGEX` and `filter:REGEX`. */
#pragma once
#include "base/error.h"
#include "base/value.h"

typedef struct Patterns Patterns;

Patterns *patterns_compile(Arena *arena, const Value *texts, Error *error); /* a list; NULL on a bad regex */
size_t patterns_count(const Patterns *patterns);

/* Whether some pattern could choose a case of the class, or names cases of the method one by one. */
bool patterns_reach_class(const Patterns *patterns, const char *class_name);
bool patterns_name_cases(const Patterns *patterns, const char *method_id);

/* These three mark the patterns that they find as used. The first counts all that could reach the class. */
void patterns_excuse_class(Patterns *patterns, const char *class_name);
bool patterns_match_method(Patterns *patterns, const char *class_name, const char *method, bool *matches, Error *error);
bool patterns_match_id(Patterns *patterns, const char *id);

const Value *patterns_first_unused(const Patterns *patterns); /* its text, or NULL */
