#include "plan/placeholder.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "process/scratch.h"
#include "recipe/source.h"

static bool starts_name(char byte) { return isalnum((unsigned char)byte) || byte == '_' || (byte & 0x80); }

static const char *skip_name(const char *at) {
    while (starts_name(*at) || *at == '.' || *at == '-') at++;
    return at;
}

const char *placeholder_at(Arena *arena, const char *text, const char **end) {
    if (text[0] != '{' || text[1] != '{') return NULL;
    const char *name = text + 2 + strspn(text + 2, " "), *stop = skip_name(name);
    if (!starts_name(*name) || isdigit((unsigned char)*name)) return NULL;
    if (*stop == '[' && starts_name(stop[1]) && !isdigit((unsigned char)stop[1]) && *skip_name(stop + 1) == ']')
        stop = skip_name(stop + 1) + 1;
    const char *close = stop + strspn(stop, " ");
    if (!text_starts(close, "}}")) return NULL;
    *end = close + 2;
    return arena_bytes(arena, name, (size_t)(stop - name));
}

static const Value *own_program(Arena *arena) {
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    const Value *program = value_bytes(arena, path, length > 0 ? (size_t)length : 0);
    /* A build may have replaced the file since tare started. */
    return access(program->text, X_OK) == 0 ? program
                                            : value_text(arena, arena_format(arena, "/proc/%d/exe", getpid()));
}

/* All that a method in another language needs to know, as one word. */
static const Value *context(const Scope *scope) {
    Value *map = value_map(scope->arena), *data = value_map(scope->arena), *repos = value_map(scope->arena);
    for (size_t i = 0; i < value_count(scope->facts); i++) {
        const char *name = value_key_at(scope->facts, i)->text;
        Value *owner = text_starts(name, "data.") ? data : text_starts(name, "repos.") ? repos : map;
        value_put(owner, owner == map ? name : strchr(name, '.') + 1, value_at(scope->facts, i));
    }
    value_put(map, "data", data);
    value_put(map, "repos", repos);
    value_put(map, "params", value_overlay(scope->arena, scope->params, NULL));
    value_put(map, "vars", value_overlay(scope->arena, scope->vars, NULL));
    return value_text(scope->arena, json_text(scope->arena, value_spelt(scope->arena, map)));
}

static const Value *find_plain(const Scope *scope, const char *name) {
    const Value *maps[] = {scope->params, scope->vars, scope->facts}, *found = NULL;
    for (size_t i = 0; i < COUNT_OF(maps) && !found; i++) found = value_get(maps[i], name);
    if (found) return found;
    if (!strcmp(name, "tare.program")) return own_program(scope->arena);
    if (!strcmp(name, "tare.context")) return context(scope);
    const char *embedded = text_starts(name, "tare.") ? scratch_embedded(name, &(Error){0}) : NULL;
    if (embedded) return value_text(scope->arena, embedded);
    if (!text_starts(name, "env.")) return NULL;
    if ((found = value_get(scope->env, name + 4))) return found;
    return getenv(name + 4) ? value_text(scope->arena, getenv(name + 4)) : NULL;
}

/* What `flags[tool]` stands for, such as `flags.gcc`. If the index is unknown, that is the name to complain of. */
static const char *resolve(const Scope *scope, const char *name, bool *is_resolved) {
    const char *open = strchr(name, '[');
    const char *index = open ? arena_bytes(scope->arena, open + 1, strlen(open) - 2) : NULL;
    const Value *key = index ? find_plain(scope, index) : NULL;
    *is_resolved = !open || key;
    if (!key) return index ? index : name;
    return arena_format(scope->arena, "%.*s.%s", (int)(open - name), name, value_to_text(scope->arena, key));
}

const Value *scope_find(const Scope *scope, const char *name) {
    bool is_resolved;
    name = resolve(scope, name, &is_resolved);
    return is_resolved ? find_plain(scope, name) : NULL;
}

/* A text's place is its start. Moves it to the placeholder, which is the first of that spelling from there on. */
static Value place_within(const Value *text, const char *start, const char *end) {
    Value place = *text, moved = {.source = text->source, .line = 1, .column = 1};
    for (const char *at = text->source && text->line ? text->source->text : ""; *at; at++) {
        bool is_reached = moved.line > text->line || (moved.line == text->line && moved.column >= text->column);
        if (is_reached && !strncmp(at, start, (size_t)(end - start))) return moved;
        moved.line += *at == '\n';
        moved.column = *at == '\n' ? 1 : moved.column + ((at[1] & 0xC0) != 0x80);
    }
    return place;
}

static bool refuse(const Scope *scope, const char *name, const Value *place, Error *error) {
    if (text_starts(name, "env.")) return fail_at(error, place, "the environment variable %s is not set", name + 4);
    fail_at(error, place, "unknown placeholder {{%s}}", name);
    return error_suggest_key(
        error, name,
        value_overlay(scope->arena, value_overlay(scope->arena, scope->params, scope->vars), scope->facts));
}

bool placeholders_check(const Scope *scope, const Value *tree, bool needs_environment, Value *used, Error *error) {
    for (size_t i = 0; i < value_count(tree); i++)
        if (!placeholders_check(scope, value_at(tree, i), needs_environment, used, error)) return false;
    for (const char *at = value_is(tree, VALUE_TEXT) ? tree->text : "", *end; (at = strstr(at, "{{")); at++) {
        const char *name = placeholder_at(scope->arena, at, &end);
        if (!name) continue;
        if (strchr(name, '[')) value_put(used, PLACEHOLDER_INDEXED, NULL);
        name = resolve(scope, name, &(bool){0});
        if (!find_plain(scope, name) && (needs_environment || !text_starts(name, "env."))) {
            Value place = place_within(tree, at, end);
            return refuse(scope, name, &place, error);
        }
        if (!value_get(used, name)) value_put(used, name, NULL);
    }
    return true;
}

void expand_words(const Scope *scope, const char *text, Value *words) {
    Buffer word = {0};
    if (!*text) buffer_add_text(&word, "");
    while (*text) {
        const char *end, *name = placeholder_at(scope->arena, text, &end);
        const Value *value = name ? scope_find(scope, name) : NULL;
        if (!value) {
            buffer_add_byte(&word, *text++);
            continue;
        }
        if (value_is_scalar(value)) buffer_add_text(&word, value_to_text(scope->arena, value));
        for (size_t i = 0; i < value_count(value); i++) {
            if (i) value_push_text(words, buffer_finish(&word, scope->arena));
            buffer_add_text(&word, value_to_text(scope->arena, value_at(value, i)));
        }
        text = end;
    }
    if (word.data) value_push_text(words, buffer_finish(&word, scope->arena));
}

const char *expand_text(const Scope *scope, const Value *text) {
    if (!text) return NULL;
    Value *words = value_list(scope->arena);
    expand_words(scope, value_to_text(scope->arena, text), words);
    return value_to_text(scope->arena, words);
}

const Value *expand_tree(const Scope *scope, const Value *tree) {
    if (value_is_scalar(tree)) {
        const char *end, *name = tree->kind == VALUE_TEXT ? placeholder_at(scope->arena, tree->text, &end) : NULL;
        if (name && !*end && scope_find(scope, name)) return scope_find(scope, name);
        return tree->kind == VALUE_TEXT ? value_text(scope->arena, expand_text(scope, tree)) : tree;
    }
    Value *copy = value_new(scope->arena, tree->kind);
    for (size_t i = 0; i < tree->length; i++) {
        if (tree->kind == VALUE_MAP) value_set(copy, value_key_at(tree, i), expand_tree(scope, value_at(tree, i)));
        else value_push(copy, expand_tree(scope, value_at(tree, i)));
    }
    return copy;
}
