#include "base/secrets.h"

#include <ctype.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Shorter secrets turn up by chance in names and figures, where blanking them would falsify a report. */
enum { SHORTEST_SECRET = 4, SHORTEST_INSIDE_WORDS = 8, SHORTEST_WITHOUT_DIGITS = 16 };
enum { PIECE_BYTES = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Buffer secrets; /* each followed by a NUL */

static const char *next_secret(const Buffer *list, const char *secret) {
    const char *next = secret ? secret + strlen(secret) + 1 : list->data;
    return next && next < list->data + list->length ? next : NULL;
}

void secret_add(const char *secret) {
    size_t length = strlen(secret);
    bool is_number = !secret[strspn(secret, "0123456789.-")];
    if (length < (is_number ? SHORTEST_INSIDE_WORDS : SHORTEST_SECRET)) return;
    pthread_mutex_lock(&lock);
    const char *known = next_secret(&secrets, NULL);
    while (known && strcmp(known, secret) != 0) known = next_secret(&secrets, known);
    if (!known) buffer_add(&secrets, secret, length + 1);
    pthread_mutex_unlock(&lock);
}

/* A value that was read from a file comes with a line end, which is no part of the secret. */
void secret_add_variable(const char *name) {
    const char *value = getenv(name);
    if (!value) return;
    size_t length = strlen(value);
    while (length && strchr("\r\n", value[length - 1])) length--;
    Arena *arena = arena_new();
    secret_add(arena_bytes(arena, value, length));
    arena_free(arena);
}

/* Nobody has asked for these to be blanked, so a stand-in such as "testing" must not eat that word in every report. */
void secrets_add_credentials(void) {
    static const char *const names[] = {
        "HF_TOKEN",
        "GITHUB_TOKEN",
        "GH_TOKEN",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "PEP_ACCESS_TOKEN",
        "GOOGLE_OAUTH_ACCESS_TOKEN",
        "CLOUDSDK_AUTH_ACCESS_TOKEN",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (!value) continue;
        bool is_plain_word = !strpbrk(value, "0123456789-_");
        if (strlen(value) >= (is_plain_word ? SHORTEST_WITHOUT_DIGITS : SHORTEST_INSIDE_WORDS))
            secret_add_variable(names[i]);
    }
}

bool secrets_are_known(void) {
    pthread_mutex_lock(&lock);
    bool are_known = secrets.length > 0;
    pthread_mutex_unlock(&lock);
    return are_known;
}

/* The next place from `from` on at which the secret is to be blanked in the bytes from `start` to `end`, or NULL. */
static const char *find_secret(const char *start, const char *from, const char *end, const char *secret) {
    size_t length = strlen(secret);
    const char *found;
    while ((found = memmem(from, (size_t)(end - from), secret, length))) {
        from = found + length;
        /* The n of JSON's \n joins nothing. */
        bool follows_escape = found > start + 1 && found[-2] == '\\';
        bool joins_before = found > start && isalnum((unsigned char)found[-1]) && !follows_escape;
        bool joins_after = from < end && isalnum((unsigned char)*from);
        if (length >= SHORTEST_INSIDE_WORDS || (!joins_before && !joins_after)) return found;
    }
    return NULL;
}

static void blank_one(Buffer *text, const char *secret) {
    const char *rest = text->data, *end = rest + text->length, *found;
    Buffer blanked = {0};
    while ((found = find_secret(text->data, rest, end, secret))) {
        buffer_add(&blanked, rest, (size_t)(found - rest));
        buffer_add_text(&blanked, "***");
        rest = found + strlen(secret);
    }
    if (!blanked.data) return;
    buffer_add(&blanked, rest, (size_t)(end - rest));
    buffer_free(text);
    *text = blanked;
}

void secrets_blank(Buffer *text) {
    if (!text->data) return;
    pthread_mutex_lock(&lock);
    for (const char *secret = next_secret(&secrets, NULL); secret; secret = next_secret(&secrets, secret))
        blank_one(text, secret);
    pthread_mutex_unlock(&lock);
}

const char *secrets_blanked(Arena *arena, const char *text) {
    if (!text || !*text || !secrets_are_known()) return text;
    Buffer copy = {0};
    buffer_add_text(&copy, text);
    secrets_blank(&copy);
    return buffer_finish(&copy, arena);
}

static bool star_out(char *piece, size_t length, const Buffer *list) {
    bool has_changed = false;
    for (const char *secret = next_secret(list, NULL); secret; secret = next_secret(list, secret)) {
        const char *found = piece;
        while ((found = find_secret(piece, found, piece + length, secret))) {
            memset(piece + (found - piece), '*', strlen(secret));
            found += strlen(secret);
            has_changed = true;
        }
    }
    return has_changed;
}

void secrets_blank_file(const char *path) {
    if (!path || !secrets_are_known()) return;
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0) return;
    /* A log may be long, and messages must not wait for the lock meanwhile. */
    Buffer list = {0};
    pthread_mutex_lock(&lock);
    buffer_add(&list, secrets.data, secrets.length);
    pthread_mutex_unlock(&lock);

    /* The pieces overlap by more than any secret is long. */
    char *piece = allocate(PIECE_BYTES + list.length);
    for (off_t offset = 0;; offset += PIECE_BYTES) {
        ssize_t length = pread(descriptor, piece, PIECE_BYTES + list.length, offset);
        if (length <= 0) break;
        if (star_out(piece, (size_t)length, &list) && pwrite(descriptor, piece, (size_t)length, offset) < 0) break;
    }
    free(piece);
    buffer_free(&list);
    close(descriptor);
}
