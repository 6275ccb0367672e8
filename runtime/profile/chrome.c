/* Chrome's trace events, which torch.profiler writes too. A span that lies within another of its thread is called by
 * it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "profile/formats.h"
#include "scan/json_items.h"

enum { MAX_SPANS = 8000000, MAX_THREADS = 100000 };
#define STEP_NAME "ProfilerStep"
/* A trace's times are rounded, so a span may end this many microseconds after the one that it lies in. */
#define ROUNDING 1.0

typedef struct {
    double start, duration; /* microseconds */
    uint32_t thread, name;
} TraceSpan;

/* It grows in place, since a large trace has millions of spans. */
typedef struct {
    TraceSpan *items;
    size_t count;
} Spans;

typedef struct {
    Stacks *stacks;
    Arena *arena;
    Spans spans;
    Names threads;
    Spans *begun; /* for each thread, the spans that have not ended yet */
    size_t thread_count, step_count;
    Buffer name;
} Trace;

static void spans_add(Spans *spans, TraceSpan span) {
    bool is_full = (spans->count & (spans->count - 1)) == 0;
    if (is_full) spans->items = reallocate(spans->items, (2 * spans->count + 1) * sizeof span);
    spans->items[spans->count++] = span;
}

/* Some tools write their numbers in quotes. */
static double number_of(const Value *event, const char *key) {
    const Value *member = value_get(event, key);
    double number = value_get_number(event, key, NAN);
    if (value_is(member, VALUE_TEXT) && !number_parse(member->text, &number)) return NAN;
    return number;
}

static void add_id(Buffer *key, const Value *id) {
    if (value_is(id, VALUE_NUMBER)) buffer_add_text(key, number_format(id->number).text);
    else if (value_is(id, VALUE_TEXT)) buffer_add_text(key, id->text);
    buffer_add_byte(key, '\n');
}

static uint32_t thread_of(Trace *trace, const Value *event) {
    buffer_cut(&trace->name, 0);
    add_id(&trace->name, value_get(event, "pid"));
    add_id(&trace->name, value_get(event, "tid"));
    size_t thread = names_add(trace->threads, trace->name.data);
    if (!trace->begun || thread == trace->thread_count)
        *ARENA_APPEND(trace->arena, trace->begun, trace->thread_count) = (Spans){0};
    return (uint32_t)thread;
}

/* The number of a step, the address of an object and the line of a function all differ between two traces of one job.
 */
static uint32_t name_of(Trace *trace, const Value *event) {
    const char *name = value_get_text(event, "name") ? value_get_text(event, "name") : "";
    if (text_starts(name, STEP_NAME "#")) {
        trace->step_count++;
        name = STEP_NAME;
    }
    buffer_cut(&trace->name, 0);
    const char *line = strstr(name, ".py("), *address = strstr(name, " at 0x");
    if (line && strstr(line, "): "))
        buffer_format(&trace->name, "%.*s.py%s", (int)(line - name), name, strstr(line, "): ") + 1);
    else if (address && text_ends(name, ">")) buffer_format(&trace->name, "%.*s>", (int)(address - name), name);
    else buffer_add_text(&trace->name, name);
    return (uint32_t)stacks_name(trace->stacks, trace->name.data, trace->name.length);
}

/* torch.profiler draws these over other spans, so their time would count twice. */
static bool is_overlay(const Value *event) {
    static const char *const categories[] = {"Trace", "gpu_user_annotation", "cuda_sync", "overhead", NULL};
    return text_index(value_get_text(event, "cat"), categories) >= 0;
}

static bool take_event(void *context, const Value *event, Error *error) {
    Trace *trace = context;
    const char *phase = value_get_text(event, "ph");
    if (text_index(phase, (const char *[]){"X", "B", "E", NULL}) < 0 || is_overlay(event)) return true;
    TraceSpan span = {number_of(event, "ts"), *phase == 'X' ? number_of(event, "dur") : 0, thread_of(trace, event)};
    if (!isfinite(span.start)) return fail_input(error, "\"ts\" must be a number");
    if (value_get(event, "dur") && !isfinite(span.duration)) return fail_input(error, "\"dur\" must be a number");
    Spans *begun = &trace->begun[span.thread];
    if (trace->spans.count + begun->count >= MAX_SPANS || trace->thread_count > MAX_THREADS)
        return fail_input(error, "the trace is past the limit of 8,000,000 spans or 100,000 threads");

    if (*phase != 'E') span.name = name_of(trace, event);
    if (*phase == 'B') spans_add(begun, span);
    if (*phase == 'E' && begun->count) {
        double end = span.start;
        span = begun->items[--begun->count];
        span.duration = end - span.start;
    }
    if (span.duration > 0) spans_add(&trace->spans, span);
    return true;
}

static bool comes_before(const TraceSpan *left, const TraceSpan *right) {
    if (left->thread != right->thread) return left->thread < right->thread;
    if (left->start != right->start) return left->start < right->start;
    if (left->duration != right->duration) return left->duration > right->duration;
    return left->name < right->name; /* A caller is mostly written first, and so has the lower number. */
}

static void sift_down(TraceSpan *heap, size_t position, size_t count) {
    TraceSpan sinking = heap[position];
    for (size_t child; (child = 2 * position + 1) < count; position = child) {
        if (child + 1 < count && comes_before(&heap[child], &heap[child + 1])) child++;
        if (!comes_before(&sinking, &heap[child])) break;
        heap[position] = heap[child];
    }
    heap[position] = sinking;
}

/* Heapsort, since the C library's qsort takes as much memory again. */
static void sort_spans(Spans spans) {
    for (size_t i = spans.count / 2; i--;) sift_down(spans.items, i, spans.count);
    for (size_t count = spans.count; count > 1; count--) {
        TraceSpan last = spans.items[0];
        spans.items[0] = spans.items[count - 1];
        spans.items[count - 1] = last;
        sift_down(spans.items, 0, count - 1);
    }
}

typedef struct {
    const TraceSpan *span;
    size_t node;
    double self;
} OpenCall;

static bool lies_within(const TraceSpan *inner, const TraceSpan *outer) {
    double offset = inner->start - outer->start;
    return inner->thread == outer->thread && offset < outer->duration &&
           offset + inner->duration <= outer->duration + ROUNDING;
}

/* A trace of several steps gives the cost of one. */
static void add_stacks(const Trace *trace) {
    double to_seconds = 1e-6 / (trace->step_count ? (double)trace->step_count : 1);
    OpenCall *calls = allocate((STACKS_MAX_NODES + 1) * sizeof *calls);
    size_t depth = 0;
    for (size_t i = 0; i <= trace->spans.count && !trace->stacks->is_over_limit; i++) {
        const TraceSpan *span = i < trace->spans.count ? &trace->spans.items[i] : NULL;
        for (; depth && !(span && lies_within(span, calls[depth - 1].span)); depth--)
            stacks_add(trace->stacks, calls[depth - 1].node, fmax(calls[depth - 1].self, 0) * to_seconds);
        if (!span) break;
        if (depth) calls[depth - 1].self -= span->duration;
        size_t node = stacks_child(trace->stacks, depth ? calls[depth - 1].node : STACKS_ROOT, span->name);
        calls[depth++] = (OpenCall){span, node, span->duration};
    }
    free(calls);
}

bool read_chrome(Stacks *stacks, Input *input, Error *error) {
    Trace trace = {.stacks = stacks, .arena = arena_new()};
    trace.threads = names_new(trace.arena);
    buffer_add_text(&trace.name, "");
    stacks->unit = "s";
    bool ok = json_each_item(input, "traceEvents", take_event, &trace, error);
    if (ok) {
        sort_spans(trace.spans);
        add_stacks(&trace);
    }
    for (size_t i = 0; i < trace.thread_count; i++) free(trace.begun[i].items);
    free(trace.spans.items);
    buffer_free(&trace.name);
    arena_free(trace.arena);
    return ok;
}
