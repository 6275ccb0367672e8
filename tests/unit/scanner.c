#include "unit.h"

#include <string.h>

#include "process/scratch.h"
#include "scan/scanner.h"

/* Every hit as "LINE:PATTERN:MATCH;", where only the first pattern's have a line, and then any warning. */
static char *scan_all(Arena *arena, const Buffer *text, const Regex *const *patterns, size_t count) {
    Error error;
    Scratch file;
    assert_true(scratch_open(&file, text->data, text->length, &error));
    Input *input = input_open((Part){.path = file.path, .name = "log"}, &error);
    Scanner *scanner = scanner_open(input, patterns, count);
    Buffer found = {0};
    MatchResult result;
    for (Hit hit; (result = scanner_next(scanner, &hit, &error)) == MATCH_FOUND;)
        buffer_format(&found, "%d:%zu:%.*s;", hit.pattern ? 0 : (int)hit_line_number(&hit), hit.pattern,
                      (int)hit.groups->length, hit.groups->start);
    assert_int_equal(result, MATCH_NONE);
    if (scanner_warning(scanner, arena)) buffer_add_text(&found, scanner_warning(scanner, arena));
    scanner_close(scanner);
    input_close(input);
    scratch_close(&file);
    return buffer_finish(&found, arena);
}

/* Over enough of the reader's pieces that lines are cut in every way, and other threads help. */
TEST(hits_are_those_of_trying_each_line) {
    const char *sources[] = {"abcab",  "ab?c",   "ab{0,2}c", "^a.c$",   "ab|c\\.", "(ab)?c\\.a",       "[]ab]c",
                             "a\\s+b", "(?i)AB", "ab*\\.c",  "\\x61bc", "ab(?!c)", "[[:alpha:]|]c\\.", "a{b|c",
                             "^$",     "a+bc",   "é\\w"};
    const char *words[] = {"a", "b", "c", ".", " ", "é", "{"}, *ends[] = {"\n", "\r\n", "\r"};
    Arena *arena = arena_new();
    Error error;
    const Regex *patterns[COUNT_OF(sources)];
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        assert_non_null(patterns[i] = regex_compile(arena, sources[i], false, &error));
    Buffer text = {0}, want = {0};
    uint64_t seed = 3;
    for (int number = 1; text.length < 2400000; number++) {
        size_t start = text.length;
        buffer_add_text(&text, "");
        for (uint64_t left = random_next(&seed) % 8 + (start && text.data[start - 1] == '\r'); left; left--)
            buffer_add_text(&text, words[random_next(&seed) % COUNT_OF(words)]);
        Span groups[REGEX_MAX_GROUPS];
        for (size_t i = 0; i < COUNT_OF(sources); i++)
            if (regex_match(patterns[i], (Span){text.data + start, text.length - start}, 0, groups, &error) ==
                MATCH_FOUND)
                buffer_format(&want, "%d:%zu:%.*s;", i ? 0 : number, i, (int)groups->length, groups->start);
        buffer_add_text(&text, ends[random_next(&seed) % COUNT_OF(ends)]);
    }
    assert_true(!strcmp(scan_all(arena, &text, patterns, COUNT_OF(patterns)), buffer_finish(&want, arena)));
    buffer_free(&text);
    arena_free(arena);
}

TEST(a_line_past_the_limit_is_skipped_with_a_warning) {
    Arena *arena = arena_new();
    Buffer text = {0};
    buffer_add_text(&text, "v1\nv2");
    memset(buffer_reserve(&text, SCANNER_MAX_LINE_BYTES + 300000), ' ', SCANNER_MAX_LINE_BYTES + 300000);
    buffer_cut(&text, text.length + SCANNER_MAX_LINE_BYTES + 300000);
    buffer_add_text(&text, "v3\nv4");
    const Regex *pattern = regex_compile(arena, "v\\d", false, &(Error){0});
    assert_string_equal(scan_all(arena, &text, &pattern, 1),
                        "1:0:v1;3:0:v4;1 line(s) over the limit of 16 MiB were skipped, from line 2");
    buffer_free(&text);
    arena_free(arena);
}

TEST(utf16_is_read_across_pieces) {
    Arena *arena = arena_new();
    Buffer text = {0};
    buffer_add(&text, "\xFF\xFE", 2);
    for (int i = 0; i < 100000; i++) buffer_add(&text, "\x3D\xD8\x00\xDE", 4);
    buffer_add(&text, "v\0", 2);
    const Regex *pattern = regex_compile(arena, "^😀{50000}😀{50000}\\Kv", false, &(Error){0});
    assert_string_equal(scan_all(arena, &text, &pattern, 1), "1:0:v;");
    buffer_free(&text);
    arena_free(arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hits_are_those_of_trying_each_line),
        cmocka_unit_test(a_line_past_the_limit_is_skipped_with_a_warning),
        cmocka_unit_test(utf16_is_read_across_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
