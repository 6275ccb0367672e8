#include "import/shards.h"

#include "base/message.h"
#include "base/text.h"
#include "plan/plan.h"

static const char *number_of(const Value *shard, Arena *arena) {
    return value_to_text(arena, value_get(shard, "number"));
}

static bool are_of_one_plan(const Value *left, const Value *right) {
    return text_equal(value_get_text(left, "plan"), value_get_text(right, "plan")) &&
           value_get_number(left, "count", 0) == value_get_number(right, "count", 0);
}

bool shards_check_next(Shards *shards, const Run *run, const Value *environment, Arena *arena, Error *error) {
    const Value *first = value_get(run->environment, "shard"), *shard = value_get(environment, "shard");
    const char *commit = environment_commit(environment);
    if (first && !are_of_one_plan(first, shard))
        return fail_input(error, "it is a shard of another plan than the files before it");
    if (first && commit && shards->commit && !text_equal(commit, shards->commit))
        return fail_input(error, "it is a shard of commit %.8s, and the files before it are of %.8s", commit,
                          shards->commit);
    if (!shards->commit) shards->commit = arena_text(arena, commit);
    /* A shard that came twice would double its trials. */
    if (names_find(shards->numbers, number_of(shard, arena)) != NOT_FOUND)
        return fail_input(error, "shard %s is given twice", number_of(shard, arena));
    return true;
}

void shards_add(Shards *shards, const Value *shard, const char *run_id, Arena *arena) {
    if (!names_count(shards->numbers)) *shards = (Shards){names_new(arena), value_list(arena), shards->commit};
    if (run_id) value_push_text(shards->run_ids, run_id);
    names_add(shards->numbers, number_of(shard, arena));
}

void shards_finish(const Shards *shards, Run *run, Arena *arena) {
    if (!names_count(shards->numbers)) return;
    double count = value_get_number(value_get(run->environment, "shard"), "count", 0);
    run->environment = value_without(arena, run->environment, "shard");
    if (shards->run_ids->length) value_put(run->environment, "shard_runs", shards->run_ids);
    Value *missing = value_list(arena);
    for (int number = 1; number <= count && number <= PLAN_MAX_CASES; number++)
        if (names_find(shards->numbers, arena_format(arena, "%d", number)) == NOT_FOUND)
            value_push_text(missing, arena_format(arena, "%d/%.0f", number, count));
    if (!missing->length) return;
    const char *warning = arena_format(arena, "missing shard(s): %.400s", value_to_text(arena, missing));
    warnings_add(run->warnings, warning);
    message("tare: error: %s", warning);
    run->status = STATUS_INTERRUPTED;
}
