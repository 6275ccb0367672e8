/* Which functions a change lies in. docs/reference/profiles.md has the method. */
#pragma once
#include "analysis/pairs.h"

/* Of sides whose profiled trials ran in pairs. All that it gives lives in `arena`. */
Causes causes_of_pair(Arena *arena, const Side *control, const Side *treatment);
/* Of profiles from separate runs, where only exact counts make anything sure. Either may be NULL. */
Causes causes_of_runs(Arena *arena, const Profile *control, const Profile *treatment);

void warn_of_profile(Case *member);
/* An entry of the result's `profiles`, for an analysed case that has one. */
Value *case_profile_to_value(Arena *arena, const Case *member);
