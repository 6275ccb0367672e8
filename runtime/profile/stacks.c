#include "profile/stacks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "stats/summary.h"

/* A profile keeps the functions and the stacks that have these shares of all the cost. */
#define LEAST_SELF 0.0002
#define LEAST_TOTAL 0.01
#define LEAST_IN_FLAME 0.001
enum { DEEPEST_FLAME = 200 };

static void free_trials(void *thing) {
    Stacks *stacks = thing;
    for (size_t i = 0; i < stacks->trial_count; i++) numbers_free(&stacks->trials[i]);
    free(stacks->trials);
    free(stacks->nodes);
}

static size_t add_node(Stacks *stacks, StackNode node) {
    bool is_full = (stacks->node_count & (stacks->node_count - 1)) == 0;
    if (is_full) stacks->nodes = reallocate(stacks->nodes, (2 * stacks->node_count + 1) * sizeof node);
    stacks->nodes[stacks->node_count] = node;
    return stacks->node_count++;
}

Stacks *stacks_new(Arena *arena) {
    Stacks *stacks = arena_allocate(arena, sizeof *stacks);
    *stacks = (Stacks){.arena = arena, .names = names_new(arena), .node_keys = names_new(arena)};
    arena_defer(arena, free_trials, stacks);
    names_add(stacks->node_keys, "");
    add_node(stacks, (StackNode){STACKS_ROOT, names_add(stacks->names, UNKNOWN_FUNCTION), 0});
    return stacks;
}

void stacks_begin_trial(Stacks *stacks) {
    stacks->trials = reallocate(stacks->trials, (stacks->trial_count + 1) * sizeof *stacks->trials);
    stacks->trials[stacks->trial_count++] = (Numbers){0};
}

/* Two builds name the copies of one function differently: `pack.constprop.0`, `pack.cold` or Rust's `pack::h` and a
 * hash. */
static void cut_compiler_suffix(Buffer *name) {
    static const char *const suffixes[] = {".constprop.", ".isra.", ".part.", ".cold.", ".lto_priv.", ".llvm."};
    enum { RUST_HASH_DIGITS = 16 };
    if (text_ends(name->data, ".cold")) buffer_cut(name, name->length - strlen(".cold"));
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *suffix = strstr(name->data, suffixes[i]);
        if (suffix && strspn(suffix + strlen(suffixes[i]), "0123456789"))
            buffer_cut(name, (size_t)(suffix - name->data));
    }
    if (name->length <= RUST_HASH_DIGITS + strlen("::h")) return;
    size_t hash = name->length - RUST_HASH_DIGITS;
    if (text_starts(name->data + hash - strlen("::h"), "::h") &&
        strspn(name->data + hash, "0123456789abcdef") == RUST_HASH_DIGITS)
        buffer_cut(name, hash - strlen("::h"));
}

size_t stacks_name(Stacks *stacks, const char *name, size_t length) {
    if (names_count(stacks->names) >= STACKS_MAX_NODES) stacks->is_over_limit = true;
    if (!length || stacks->is_over_limit) return 0;
    Buffer text = {0};
    utf8_add_repaired(&text, name, length);
    cut_compiler_suffix(&text);
    size_t position = names_add(stacks->names, text.data);
    buffer_free(&text);
    return position;
}

/* The two sides' programs may have unlike names, so only a library lends its own. */
size_t stacks_unknown(Stacks *stacks, const char *object) {
    if (!object || !strstr(path_name(object), ".so")) return 0;
    char name[300];
    snprintf(name, sizeof name, UNKNOWN_FUNCTION " in %s", path_name(object));
    return stacks_name(stacks, name, strlen(name));
}

size_t stacks_child(Stacks *stacks, size_t parent, size_t name) {
    if (stacks->node_count >= STACKS_MAX_NODES) stacks->is_over_limit = true;
    if (stacks->is_over_limit) return parent;
    char key[40];
    snprintf(key, sizeof key, "%zx %zx", parent, name);
    size_t node = names_add(stacks->node_keys, key);
    return node < stacks->node_count ? node : add_node(stacks, (StackNode){parent, name, 0});
}

void stacks_add(Stacks *stacks, size_t node, double cost) {
    if (node == STACKS_ROOT) node = stacks_child(stacks, STACKS_ROOT, 0);
    Numbers *selves = &stacks->trials[stacks->trial_count - 1];
    size_t name = stacks->nodes[node].name;
    while (selves->count <= name) numbers_add(selves, 0);
    selves->items[name] += cost;
    stacks->nodes[node].self += cost;
}

/* The tree from its root down. 0 stands for no node, since the root is nobody's child. */
typedef struct {
    const Stacks *stacks;
    double *totals; /* of each node, in the mean trial */
    size_t *first_child, *next_sibling;
} Branches;

static Branches branches_new(const Stacks *stacks) {
    size_t count = stacks->node_count;
    Branches branches = {stacks, arena_allocate(stacks->arena, count * sizeof(double)),
                         arena_allocate(stacks->arena, count * sizeof(size_t)),
                         arena_allocate(stacks->arena, count * sizeof(size_t))};
    for (size_t node = count - 1; node > STACKS_ROOT; node--) {
        size_t parent = stacks->nodes[node].parent;
        branches.totals[node] += stacks->nodes[node].self / (double)stacks->trial_count;
        branches.totals[parent] += branches.totals[node];
        branches.next_sibling[node] = branches.first_child[parent];
        branches.first_child[parent] = node;
    }
    return branches;
}

static void add_to_flame(Value *flame, const Branches *branches, size_t node, size_t depth) {
    if (depth > DEEPEST_FLAME || branches->totals[node] < LEAST_IN_FLAME * branches->totals[STACKS_ROOT]) return;
    Value *entry = value_list(flame->arena);
    value_push(entry, value_number(flame->arena, (double)depth));
    value_push_text(entry, names_at(branches->stacks->names, branches->stacks->nodes[node].name));
    value_push(entry, value_number(flame->arena, branches->totals[node]));
    value_push(flame, entry);
}

/* Walks the tree for the flame graph and each name's total. A function that recurs counts once, at its outermost call.
 */
static double *walk(const Branches *branches, Value *flame) {
    const Stacks *stacks = branches->stacks;
    double *totals = arena_allocate(stacks->arena, names_count(stacks->names) * sizeof *totals);
    size_t *open_calls = arena_allocate(stacks->arena, names_count(stacks->names) * sizeof *open_calls);
    for (size_t node = branches->first_child[STACKS_ROOT], depth = 0; node;) {
        size_t name = stacks->nodes[node].name;
        if (!open_calls[name]++) totals[name] += branches->totals[node];
        add_to_flame(flame, branches, node, depth);
        if (branches->first_child[node]) {
            node = branches->first_child[node];
            depth++;
            continue;
        }
        for (; node && !branches->next_sibling[node]; node = stacks->nodes[node].parent, depth--)
            open_calls[stacks->nodes[node].name]--;
        if (node) open_calls[stacks->nodes[node].name]--;
        node = branches->next_sibling[node];
    }
    return totals;
}

static double self_in(const Numbers *trial, size_t name) { return name < trial->count ? trial->items[name] : 0; }

static int by_self_cost(const void *left, const void *right) {
    const FunctionCost *first = left, *second = right;
    if (first->self != second->self) return first->self > second->self ? -1 : 1;
    return strcmp(first->name, second->name);
}

Profile stacks_to_profile(const Stacks *stacks) {
    Arena *arena = stacks->arena;
    size_t trial_count = stacks->trial_count;
    Value *flame = value_list(arena);
    Profile profile = {.unit = stacks->unit, .is_exact = stacks->is_exact, .trial_count = trial_count, .flame = flame};
    profile.totals = arena_allocate(arena, trial_count * sizeof *profile.totals);
    for (size_t i = 0; i < trial_count; i++)
        profile.totals[i] = stats_sum(stacks->trials[i].items, stacks->trials[i].count);

    Branches branches = branches_new(stacks);
    const double *totals = walk(&branches, flame), whole = branches.totals[STACKS_ROOT];
    for (size_t name = 0; name < names_count(stacks->names); name++) {
        FunctionCost function = {.name = names_at(stacks->names, name), .total = totals[name]};
        for (size_t i = 0; i < trial_count; i++)
            function.self += self_in(&stacks->trials[i], name) / (double)trial_count;
        if (function.self <= LEAST_SELF * whole && function.total <= LEAST_TOTAL * whole) continue;
        function.selves = arena_allocate(arena, trial_count * sizeof *function.selves);
        for (size_t i = 0; i < trial_count; i++) function.selves[i] = self_in(&stacks->trials[i], name);
        *ARENA_APPEND(arena, profile.functions, profile.function_count) = function;
    }
    if (profile.functions) qsort(profile.functions, profile.function_count, sizeof *profile.functions, by_self_cost);
    return profile;
}

/* The format has no way to quote its two separators. */
static void write_frame(FILE *file, const char *name, char ending) {
    for (; *name; name++) {
        if (*name == ';') putc(',', file);
        else putc(*name == '\n' || *name == '\r' ? ' ' : *name, file);
    }
    putc(ending, file);
}

bool stacks_write_folded(const Stacks *stacks, const char *path, Error *error) {
    FILE *file = fopen(path, "we");
    if (!file) return fail_system(error, "cannot write %s: %m", path);
    size_t *frames = allocate(stacks->node_count * sizeof *frames);
    for (size_t leaf = 1; leaf < stacks->node_count; leaf++) {
        double weight = round(stacks->nodes[leaf].self * (text_equal(stacks->unit, "s") ? 1e6 : 1));
        if (weight < 1) continue;
        size_t depth = 0;
        for (size_t node = leaf; node != STACKS_ROOT; node = stacks->nodes[node].parent) frames[depth++] = node;
        while (depth--)
            write_frame(file, names_at(stacks->names, stacks->nodes[frames[depth]].name), depth ? ';' : ' ');
        fprintf(file, "%.0f\n", weight);
    }
    free(frames);
    bool is_written = !ferror(file);
    return (fclose(file) == 0 && is_written) || fail_system(error, "cannot write %s: %m", path);
}
