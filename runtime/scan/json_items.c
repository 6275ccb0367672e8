#include "scan/json_items.h"

#include <string.h>

#include "base/json.h"

enum { MAX_ITEM_BYTES = 16 << 20, MAX_KEY_BYTES = 64 };

/* It follows only brackets and strings, and leaves the rest of the syntax to the parser of each item. */
typedef struct {
    const char *key;
    ItemVisitor *visit;
    void *context;
    Arena *arena;
    size_t depth, list_depth; /* the second is that of the list's items, or 0 outside the list */
    size_t line, item_line;
    bool is_in_string, is_escaped, has_list;
    Buffer item, last_key;
} Splitter;

static bool visit_item(Splitter *splitter, Error *error) {
    const Value *item = json_parse(splitter->arena, splitter->item.data, splitter->item.length, error);
    bool ok = item && splitter->visit(splitter->context, item, error);
    arena_reset(splitter->arena);
    buffer_cut(&splitter->item, 0);
    return ok || error_prefix(error, "in the object that starts on line %zu: ", splitter->item_line);
}

static bool is_in_item(const Splitter *splitter) {
    return splitter->list_depth && splitter->depth > splitter->list_depth;
}

static void take_string_byte(Splitter *splitter, char byte) {
    if (byte == '"' && !splitter->is_escaped) splitter->is_in_string = false;
    else if (splitter->depth == 1 && splitter->last_key.length < MAX_KEY_BYTES)
        buffer_add_byte(&splitter->last_key, byte);
    splitter->is_escaped = byte == '\\' && !splitter->is_escaped;
}

static void open_bracket(Splitter *splitter, char bracket) {
    splitter->depth++;
    if (bracket != '[' || splitter->has_list || splitter->depth > 2) return;
    if (splitter->depth == 2 && strcmp(splitter->last_key.data, splitter->key) != 0) return;
    splitter->has_list = true;
    splitter->list_depth = splitter->depth;
}

static void take_byte(Splitter *splitter, char byte) {
    if (byte == '\n') splitter->line++;
    if (splitter->is_in_string) {
        take_string_byte(splitter, byte);
    } else if (byte == '"') {
        splitter->is_in_string = true;
        if (splitter->depth == 1) buffer_cut(&splitter->last_key, 0);
    } else if (byte == '{' || byte == '[') {
        open_bracket(splitter, byte);
    } else if ((byte == '}' || byte == ']') && splitter->depth) {
        if (splitter->depth == splitter->list_depth) splitter->list_depth = 0;
        splitter->depth--;
    }
}

static bool take_piece(Splitter *splitter, const Buffer *piece, Error *error) {
    size_t item_start = 0;
    for (size_t i = 0; i < piece->length; i++) {
        bool was_in_item = is_in_item(splitter);
        take_byte(splitter, piece->data[i]);
        if (was_in_item == is_in_item(splitter)) continue;
        if (!was_in_item) {
            item_start = i;
            splitter->item_line = splitter->line;
            continue;
        }
        buffer_add(&splitter->item, piece->data + item_start, i + 1 - item_start);
        if (!visit_item(splitter, error)) return false;
    }
    if (is_in_item(splitter)) buffer_add(&splitter->item, piece->data + item_start, piece->length - item_start);
    if (splitter->item.length <= MAX_ITEM_BYTES) return true;
    return fail_input(error, "the object that starts on line %zu is over 16 MiB long", splitter->item_line);
}

static bool check_ending(const Splitter *splitter, Error *error) {
    if (!splitter->has_list) return fail_input(error, "it is no JSON list, and has no list \"%s\"", splitter->key);
    bool lacks_only_bracket = splitter->depth == 1 && splitter->list_depth == 1;
    return !splitter->depth || lacks_only_bracket || fail_input(error, "it is cut short, on line %zu", splitter->line);
}

bool json_each_item(Input *input, const char *key, ItemVisitor *visit, void *context, Error *error) {
    Splitter splitter = {.key = key, .visit = visit, .context = context, .arena = arena_new(), .line = 1};
    Buffer piece = {0};
    buffer_add_text(&splitter.last_key, "");
    buffer_add_text(&piece, "");
    bool ok;
    do {
        buffer_cut(&piece, 0);
        ok = input_read(input, &piece, error) && take_piece(&splitter, &piece, error);
    } while (ok && piece.length);
    ok = ok && check_ending(&splitter, error);
    buffer_free(&piece);
    buffer_free(&splitter.item);
    buffer_free(&splitter.last_key);
    arena_free(splitter.arena);
    return ok;
}
