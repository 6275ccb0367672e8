/* The format of callgrind and cachegrind. Of their events, the first is read. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "profile/formats.h"
#include "scan/lines.h"

typedef struct {
    size_t caller, callee;
    double cost; /* with all that the callee has called */
} Call;

typedef struct {
    double self;
    size_t caller; /* the one that it costs the most under; itself if it has none */
} Function;

struct CallGraph {
    Arena *arena;
    Stacks *stacks;
    Function *functions; /* by the stacks' names */
    size_t function_count;
    Names call_keys;
    Call *calls;
    size_t call_count;
};

/* The state of one file. */
typedef struct {
    CallGraph *graph;
    Value *function_names, *object_names; /* by the numbers that stand for them */
    const char *object, *called_object;
    size_t function, callee;
    size_t position_count; /* the words before the costs on a line */
    bool has_events, is_call_next, needs_totals;
    double sum, stated_sum;
} Reader;

CallGraph *call_graph_new(Arena *arena, Stacks *stacks) {
    CallGraph *graph = arena_allocate(arena, sizeof *graph);
    *graph = (CallGraph){.arena = arena, .stacks = stacks, .call_keys = names_new(arena)};
    return graph;
}

static Function *function_at(CallGraph *graph, size_t name) {
    while (graph->function_count <= name) {
        size_t own = graph->function_count;
        *ARENA_APPEND(graph->arena, graph->functions, graph->function_count) = (Function){.caller = own};
    }
    return &graph->functions[name];
}

/* `(12) name` says what `(12)` means from then on. */
static const char *expand_name(Value *known, char *text) {
    size_t digits = *text == '(' ? strspn(text + 1, "0123456789") : 0;
    if (!digits || text[digits + 1] != ')') return arena_text(known->arena, text);
    const char *name = text + digits + 2;
    text[digits + 1] = '\0';
    if (*name) value_put_text(known, text, name + strspn(name, " "));
    return value_get_text(known, text);
}

/* A recursive call is named like `walk'2`, and code without a symbol by its address. */
static size_t function_named(const Reader *reader, char *text, const char *object) {
    const char *name = expand_name(reader->function_names, text);
    if (!name || text_starts(name, "0x") || text_equal(name, "???"))
        return stacks_unknown(reader->graph->stacks, object);
    const char *mark = strrchr(name, '\'');
    bool is_recursion = mark && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")];
    return stacks_name(reader->graph->stacks, name, is_recursion ? (size_t)(mark - name) : strcspn(name, "@"));
}

static void add_call(CallGraph *graph, size_t caller, size_t callee, double cost) {
    char key[40];
    snprintf(key, sizeof key, "%zx %zx", caller, callee);
    size_t position = names_add(graph->call_keys, key);
    if (!graph->calls || position == graph->call_count)
        *ARENA_APPEND(graph->arena, graph->calls, graph->call_count) = (Call){caller, callee, 0};
    graph->calls[position].cost += cost;
}

static const char *after_words(const char *text, size_t count) {
    for (text += strspn(text, " \t"); count; count--) {
        text += strcspn(text, " \t");
        text += strspn(text, " \t");
    }
    return text;
}

static double first_number(const char *text) {
    double number;
    return number_prefix(text, strlen(text), &number) ? number : 0;
}

static bool read_costs(Reader *reader, const char *line, Error *error) {
    if (!reader->has_events) return fail_input(error, "a cost comes before the line `events:`");
    double cost = first_number(after_words(line, reader->position_count));
    if (reader->is_call_next) {
        add_call(reader->graph, reader->function, reader->callee, cost);
        reader->is_call_next = false;
        reader->called_object = NULL;
        return true;
    }
    function_at(reader->graph, reader->function)->self += cost;
    reader->sum += cost;
    return true;
}

static void read_events(Reader *reader, const char *events) {
    Stacks *stacks = reader->graph->stacks;
    const char *first = arena_bytes(stacks->arena, events, strcspn(events, " \t"));
    stacks->is_exact = text_equal(first, "Ir");
    stacks->unit = stacks->is_exact ? "instructions" : first;
    reader->has_events = true;
}

static void read_header(Reader *reader, const char *line) {
    const char *value = after_words(line, 1);
    if (text_starts(line, "events:")) read_events(reader, value);
    if (text_starts(line, "creator: callgrind")) reader->needs_totals = true;
    if (text_starts(line, "totals:")) {
        reader->needs_totals = false;
        reader->stated_sum += first_number(value);
    }
    if (!text_starts(line, "positions:")) return;
    for (reader->position_count = 0; *after_words(value, reader->position_count);) reader->position_count++;
}

static bool read_line(void *context, char *line, Error *error) {
    Reader *reader = context;
    if (*line && strchr("0123456789+-*", *line)) return read_costs(reader, line, error);
    char *value = line + strcspn(line, "=:");
    if (*value != '=') {
        read_header(reader, line);
        return true;
    }
    *value++ = '\0';
    const char *called_object = reader->called_object ? reader->called_object : reader->object;
    if (text_equal(line, "ob")) reader->object = expand_name(reader->object_names, value);
    else if (text_equal(line, "cob")) reader->called_object = expand_name(reader->object_names, value);
    else if (text_equal(line, "fn")) reader->function = function_named(reader, value, reader->object);
    else if (text_equal(line, "cfn")) reader->callee = function_named(reader, value, called_object);
    else if (text_equal(line, "calls")) reader->is_call_next = true;
    return true;
}

bool read_callgrind(CallGraph *graph, Input *input, Error *error) {
    Arena *arena = arena_new();
    Reader reader = {
        .graph = graph, .function_names = value_map(arena), .object_names = value_map(arena), .position_count = 1};
    bool ok = input_each_line(input, read_line, &reader, error);
    arena_free(arena);
    if (!ok) return false;
    if (!reader.has_events) return fail_input(error, "it has no line `events:`");
    if (reader.needs_totals) return fail_input(error, "it is cut short, having no line `totals:`");
    if (reader.stated_sum > 0 && reader.stated_sum != reader.sum)
        return fail_input(error, "its costs add up to %.0f, but its totals say %.0f", reader.sum, reader.stated_sum);
    return true;
}

static bool is_called_under(const CallGraph *graph, size_t name, size_t ancestor) {
    for (; name != ancestor; name = graph->functions[name].caller)
        if (graph->functions[name].caller == name) return false;
    return true;
}

static int by_cost(const void *left, const void *right) {
    double first = ((const Call *)left)->cost, second = ((const Call *)right)->cost;
    return (first < second) - (first > second);
}

/* The costliest calls come first, and one that would close a circle is passed over. */
static void choose_callers(CallGraph *graph) {
    if (!graph->calls) return;
    qsort(graph->calls, graph->call_count, sizeof *graph->calls, by_cost);
    for (const Call *call = graph->calls; call < graph->calls + graph->call_count; call++) {
        Function *callee = &graph->functions[call->callee];
        if (callee->caller == call->callee && !is_called_under(graph, call->caller, call->callee))
            callee->caller = call->caller;
    }
}

/* Each function stands once, with all of its self cost, under the caller that it costs the most under. */
void call_graph_add_stacks(CallGraph *graph) {
    function_at(graph, names_count(graph->stacks->names));
    choose_callers(graph);
    size_t *line = arena_allocate(graph->arena, graph->function_count * sizeof *line);
    for (size_t name = 0; name < graph->function_count; name++) {
        if (graph->functions[name].self <= 0) continue;
        size_t depth = 0, node = STACKS_ROOT;
        for (size_t above = name; !depth || line[depth - 1] != above; above = graph->functions[above].caller)
            line[depth++] = above;
        while (depth) node = stacks_child(graph->stacks, node, line[--depth]);
        stacks_add(graph->stacks, node, graph->functions[name].self);
    }
}
