#include "model/run.h"

#include <math.h>
#include <string.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/text.h"

Run run_new(Arena *arena, const char *name) {
    int64_t now = clock_now();
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        random[0] = random[1] = text_hash((char *)&now, sizeof now);
    return (Run){
        .id = arena_format(arena, "%016llx", (unsigned long long)random[0]),
        .name = name,
        .status = STATUS_RUNNING,
        .started = now,
        .seed = (uint32_t)(random[1] >> 33),
        .labels = value_map(arena),
        .environment = value_map(arena),
        .vars = value_map(arena),
        .devices = value_map(arena),
        .phases = value_map(arena),
        .variants = value_list(arena),
        .warnings = value_list(arena),
    };
}

bool run_id_is_valid(const char *id) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    return id && *id && *id != '.' && strlen(id) <= 128 && strspn(id, allowed) == strlen(id);
}

bool run_is_against(const Run *run) {
    return value_count(run->variants) == 2 && text_equal(value_at(run->variants, 1)->text, WORKING_TREE);
}

const char *environment_commit(const Value *environment) {
    return value_get_text(value_get(environment, "git"), "commit");
}

const char *run_commit(const Run *run) { return environment_commit(run->environment); }

bool run_is_dirty(const Run *run) { return value_get_flag(value_get(run->environment, "git"), "dirty", false); }

void run_note(Run *run, const char *group, const char *key, const char *text) {
    Value *notes = value_overlay(run->environment->arena, value_get(run->environment, group), NULL);
    value_put_text(notes, key, text);
    value_put(run->environment, group, notes);
}

const char *run_revision(const Run *run, const char *variant) {
    return value_get_text(value_get(run->environment, "revisions"), variant);
}

bool run_is_finished(const Run *run) { return run->status != STATUS_INTERRUPTED && run->status != STATUS_RUNNING; }

void run_add_phase(Run *run, const char *phase, double seconds) {
    double total = value_get_number(run->phases, phase, 0) + seconds;
    value_put_number(run->phases, phase, round(total * 1e6) / 1e6);
}

const Value *run_device_facts(const Run *run, const char *device) {
    return device ? value_get(run->devices, device) : NULL;
}

Value *run_to_value(Arena *arena, const Run *run) {
    Value *map = value_map(arena);
    value_put_text(map, "id", run->id);
    value_put_text(map, "name", run->name);
    value_put_text(map, "status", status_name(run->status));
    value_put_text(map, "started", run->started ? clock_format(arena, run->started) : NULL);
    value_put_number(map, "seed", run->seed);
    value_put_text(map, "note", run->note);
    value_put(map, "labels", run->labels);
    value_put(map, "environment", run->environment);
    value_put(map, "vars", run->vars);
    value_put(map, "devices", run->devices);
    value_put(map, "variants", run->variants);
    value_put(map, "warnings", run->warnings);
    value_put(map, "phases", run->phases);
    return map;
}
