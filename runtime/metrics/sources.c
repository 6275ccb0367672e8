#include "metrics/sources.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"
#include "metrics/passed_over.h"
#include "metrics/records.h"
#include "scan/scanner.h"

typedef struct {
    TrialBuilder *builder;
    Part part;
    const Metric *const *metrics;
    size_t count;
    bool has_failed; /* and reading went on */
    double step;     /* in JSON, that of the nearest object around the value in hand */
    Error *error;
} SourceReader;

typedef bool HitHandler(SourceReader *reader, const Hit *hit);

static bool scan(SourceReader *reader, const Regex *const *patterns, size_t count, HitHandler *handle) {
    Input *input = input_open(reader->part, reader->error);
    if (!input) return false;
    Scanner *scanner = scanner_open(input, patterns, count);
    Hit hit;
    MatchResult result;
    while ((result = scanner_next(scanner, &hit, reader->error)) == MATCH_FOUND && handle(reader, &hit)) continue;
    if (result == MATCH_FOUND) error_prefix(reader->error, "line %llu: ", hit_line_number(&hit));
    if (result != MATCH_NONE) error_prefix(reader->error, "%s, ", reader->part.name);
    Arena *arena = reader->builder->arena;
    const char *warning = scanner_warning(scanner, arena);
    if (warning)
        warnings_add(reader->builder->own->trial.warnings, arena_format(arena, "%s: %s", reader->part.name, warning));
    scanner_close(scanner);
    input_close(input);
    return result == MATCH_NONE;
}

static bool scan_lines(SourceReader *reader, const char *pattern, HitHandler *handle) {
    const Regex *regex = regex_compile(reader->builder->arena, pattern, false, reader->error);
    return regex && scan(reader, &regex, 1, handle);
}

/* Text that cannot be read becomes NaN, so that `skip` can still pass over it. */
static bool add_figure(SourceReader *reader, const Metric *metric, Capture capture, const Hit *hit, double step) {
    TrialBuilder *builder = reader->builder;
    SampleBuilder *gathered = trial_builder_sample(builder, builder->own, metric->name);
    Span text = capture_text(capture, hit->groups);
    if (metric->is_text) {
        value_push(gathered->texts, value_bytes(builder->arena, text.start, text.length));
        return true;
    }
    Figure figure = {0};
    Error flaw;
    bool is_counted = metric->reduction.kind == REDUCE_COUNT;
    bool is_read = figure_capture(capture, hit->groups, hit->line, metric->unit, &figure, &flaw);
    if (!is_read || is_counted) figure.unit[0] = '\0';
    if (!is_read || !isfinite(figure.value)) figure.value = is_counted ? 1 : NAN;
    if (metric->match) gathered->keeps_series = true;
    if (!sample_builder_add(builder, gathered, figure.value, *figure.unit ? figure.unit : NULL, step, reader->error))
        return false;
    if (!sample_builder_has_new_flaw(builder, gathered)) return true;
    if (is_read) fail_input(&flaw, "\"%.*s\" is not a finite number", (int)text.length, text.start);
    const char *place = hit->first_line ? arena_format(builder->arena, ", line %llu", hit_line_number(hit)) : "";
    gathered->first_flaw = arena_format(builder->arena, "%s (%s%s)", flaw.message, reader->part.name, place);
    return true;
}

/* Whether a pattern's second group holds a known unit that stands right after the value, as in `12 ms`. */
static bool is_a_unit(const Hit *hit, Span value, Span second) {
    char unit[16];
    if (!value.start || !second.length || second.length >= sizeof unit) return false;
    snprintf(unit, sizeof unit, "%.*s", (int)second.length, second.start);
    const char *gap = value.start + value.length, *after = second.start + second.length;
    bool is_a_key = after < hit->line.start + hit->line.length && (*after == '=' || *after == ':');
    return units_is_known(unit) && second.start == gap + strspn(gap, " ") && !is_a_key;
}

static bool read_step(SourceReader *reader, const Metric *metric, const Hit *hit, double *step) {
    *step = NAN;
    if (!metric->step_group || !hit->groups[metric->step_group].start) return true;
    Figure figure;
    Capture capture = {metric->match, metric->step_group, 0};
    if (!figure_capture(capture, hit->groups, hit->line, NULL, &figure, reader->error))
        return error_prefix(reader->error, "the step of %s: ", metric->name);
    *step = figure.value;
    return true;
}

static void note_passed_over(SourceReader *reader, const Metric *metric, const Hit *hit) {
    TrialBuilder *builder = reader->builder;
    if (metric->is_text || metric->reduction.kind == REDUCE_COUNT) return;
    SampleBuilder *gathered = trial_builder_sample(builder, builder->own, metric->name);
    if (gathered->passed_over || gathered->values.count < metric->skip) return;
    Span word = word_passed_over(builder->settings, metric, hit->line);
    if (!word.start) return;
    /* A best loss so far starts at infinity. */
    bool is_infinity = memchr(word.start, 'f', word.length);
    if (is_infinity && !gathered->values.count) return;
    gathered->passed_over = arena_format(builder->arena, "\"%.*s\" is not a finite number (%s, line %llu)",
                                         (int)word.length, word.start, reader->part.name, hit_line_number(hit));
}

/* The group beside the value's and the step's, if the regex has just one such. Otherwise 0. */
static int spare_group(const Metric *metric) {
    if (regex_group_count(metric->match) != 2 + !!metric->step_group) return 0;
    return metric->step_group == 1 || metric->step_group == 2 ? 3 : 2;
}

static bool add_match(SourceReader *reader, const Hit *hit) {
    if (hit->pattern >= reader->count) {
        for (size_t i = 0; i < reader->count; i++) note_passed_over(reader, reader->metrics[i], hit);
        return true;
    }
    const Metric *metric = reader->metrics[hit->pattern];
    Capture capture = metric->capture;
    int spare = capture.unit_group ? 0 : spare_group(metric);
    if (spare && is_a_unit(hit, hit->groups[metric->step_group == 1 ? 2 : 1], hit->groups[spare]))
        capture.unit_group = spare;
    double step;
    return read_step(reader, metric, hit, &step) && add_figure(reader, metric, capture, hit, step);
}

/* The number at a key of the object, or at keys that are joined by dots. NaN if there is none. */
static double number_within(const Value *object, const char *path, Arena *scratch) {
    double number = NAN;
    const Value *member = value_get(object, path);
    if (value_is_scalar(member)) return number_parse(value_to_text(scratch, member), &number) ? number : NAN;
    const char *dot = strchr(path, '.');
    if (!dot || !object) return NAN;
    return number_within(value_get(object, arena_bytes(scratch, path, (size_t)(dot - path))), dot + 1, scratch);
}

/* A path is keys and indexes from 0, joined by dots or in brackets; `*` is every member. A key may hold dots. */
static bool add_json(SourceReader *reader, const Metric *metric, const Value *value, const char *path, Arena *scratch) {
    path += strspn(path, ".[]");
    if (!value || (!*path && value->kind == VALUE_NULL && metric->is_optional)) return true;
    double own_step = metric->step_key ? number_within(value, metric->step_key, scratch) : NAN;
    if (!isnan(own_step)) reader->step = own_step;
    if (!*path && value->kind == VALUE_NULL) value = value_text(scratch, "null"); /* as JavaScript writes NaN */
    if (!*path && value_is_scalar(value)) {
        const char *text = value_to_text(
            scratch, value->kind == VALUE_FLAG && !metric->is_text ? value_number(scratch, value->number) : value);
        Span whole = {text, strlen(text)};
        return add_figure(reader, metric, (Capture){0}, &(Hit){.line = whole, .groups = {whole}}, reader->step);
    }
    size_t length = strcspn(path, ".[]");
    if ((!*path && value->kind == VALUE_LIST) || (length == 1 && *path == '*')) {
        double outer_step = reader->step;
        for (size_t i = 0; i < value_count(value); i++) {
            reader->step = outer_step;
            if (!add_json(reader, metric, value_at(value, i), path + length, scratch)) return false;
        }
        return true;
    }
    double index;
    if (value->kind == VALUE_LIST && number_prefix(path, length, &index) == length && number_is_integer(index)) {
        if (index < 0) index += (double)value->length;
        return index < 0 || add_json(reader, metric, value_at(value, (size_t)index), path + length, scratch);
    }
    for (length = strlen(path); length; length--) {
        const Value *member = strchr(".[]", path[length]) ? value_get(value, arena_bytes(scratch, path, length)) : NULL;
        if (member) return add_json(reader, metric, member, path + length, scratch);
    }
    return true;
}

/* False if the text is not JSON, with the reason in `problem`. */
static bool add_document(SourceReader *reader, Span text, Error *problem) {
    Arena *scratch = arena_new();
    const Value *document = json_parse(scratch, text.start, text.length, problem);
    for (size_t i = 0; document && i < reader->count; i++) {
        const char *path = reader->metrics[i]->json;
        if (text_starts(path, "$.") || text_starts(path, "$[")) path++;
        reader->step = NAN;
        if (!add_json(reader, reader->metrics[i], document, path, scratch)) reader->has_failed = true;
    }
    arena_free(scratch);
    return document;
}

static bool add_json_line(SourceReader *reader, const Hit *hit) {
    Error not_json;
    add_document(reader, hit->line, &not_json);
    return true;
}

static size_t count_values(TrialBuilder *builder, const Metric *metric) {
    return sample_builder_count(trial_builder_sample(builder, builder->own, metric->name));
}

/* The file is one document, or else each of its lines may be one. */
static bool read_json(SourceReader *reader) {
    Buffer text = {0};
    Error problem;
    Input *input = input_open(reader->part, reader->error);
    bool ok = input && input_read_all(input, JSON_MAX_BYTES, &text, reader->error);
    bool is_one = ok && add_document(reader, (Span){text.data, text.length}, &problem);
    input_close(input);
    buffer_free(&text);
    if (!ok || is_one) return ok && !reader->has_failed;
    if (!scan_lines(reader, "^\\s*[{[]", add_json_line) || reader->has_failed) return false;
    for (size_t i = 0; i < reader->count; i++) {
        const Metric *metric = reader->metrics[i];
        if (metric->json && !metric->is_optional && !count_values(reader->builder, metric))
            return fail_input(reader->error, "%s: %s is not one JSON document (%s), and no line of it has \"%s\"",
                              metric->name, reader->part.name, problem.message, metric->json);
    }
    return true;
}

static bool read_matches(SourceReader *reader, const Part *parts, size_t part_count) {
    TrialBuilder *builder = reader->builder;
    const Regex **patterns = arena_allocate(builder->arena, (reader->count + NOT_FINITE_WORDS) * sizeof(Regex *));
    size_t pattern_count = reader->count;
    size_t *counts = arena_allocate(builder->arena, reader->count * sizeof *counts);
    for (size_t i = 0; i < reader->count; i++) patterns[i] = reader->metrics[i]->match;
    for (size_t i = 0; reader->count && i < NOT_FINITE_WORDS; i++)
        patterns[pattern_count++] = builder->settings->not_finite_words[i];
    for (size_t part = 0; reader->count && part < part_count; part++) {
        reader->part = parts[part];
        if (!scan(reader, patterns, pattern_count, add_match)) return false;
        for (size_t i = 0; i < reader->count; i++) {
            const Metric *metric = reader->metrics[i];
            size_t before = counts[i];
            counts[i] = count_values(builder, metric);
            bool minds_order = metric->skip || metric->is_text || metric->reduction.kind == REDUCE_FIRST ||
                               metric->reduction.kind == REDUCE_LAST;
            if (before && counts[i] > before && minds_order)
                warnings_add(builder->own->trial.warnings,
                             arena_format(builder->arena,
                                          "%s matches on both standard output and error, which are read in that order",
                                          metric->name));
        }
    }
    return true;
}

bool sources_read(TrialBuilder *builder, const Part *parts, size_t part_count, const Metric *const *metrics,
                  size_t count, Error *error) {
    const Metric **chosen = arena_allocate(builder->arena, count * sizeof(Metric *));
    SourceReader reader = {.builder = builder, .metrics = chosen, .error = error};
    for (size_t i = 0; i < count; i++)
        if (metrics[i]->match) chosen[reader.count++] = metrics[i];
    if (!read_matches(&reader, parts, part_count)) return false;
    bool ok = true;
    Error later;
    for (size_t part = 0; part < part_count; part++) {
        reader =
            (SourceReader){.builder = builder, .part = parts[part], .metrics = chosen, .error = ok ? error : &later};
        for (size_t i = 0; i < count; i++)
            if (metrics[i]->json && !count_values(builder, metrics[i])) chosen[reader.count++] = metrics[i];
        ok = !reader.count || read_json(&reader);
    }
    return ok;
}

static bool add_record(SourceReader *reader, const Hit *hit) {
    Arena *scratch = arena_new();
    Error problem;
    const Value *record = json_parse(scratch, hit->line.start, hit->line.length, &problem);
    if (!record)
        fail_input(&problem, "it is not JSON: %.*s", (int)(hit->line.length < 120 ? hit->line.length : 120),
                   hit->line.start);
    if ((!record || !records_add_reported(reader->builder, record, &problem)) && !reader->has_failed) {
        reader->has_failed = true;
        fail_input(reader->error, "%s, line %llu: %s", reader->part.name, hit_line_number(hit), problem.message);
    }
    arena_free(scratch);
    return true;
}

bool sources_read_records(TrialBuilder *builder, const char *path, const char *name, Error *error) {
    SourceReader reader = {.builder = builder, .part = {path, name, 0}, .error = error};
    return scan_lines(&reader, "\\S", add_record) && !reader.has_failed;
}
