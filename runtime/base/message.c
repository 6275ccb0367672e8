#include "base/message.h"

#include <ctype.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

/* Shorter secrets turn up by chance in names and figures, where blanking them would falsify a report. */
enum { SHORTEST_SECRET = 4, SHORTEST_INSIDE_WORDS = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool progress_is_shown;
static Buffer secrets; /* each followed by a NUL */

void message(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) return;

    Buffer blanked = {0}, line = {0};
    buffer_add_text(&blanked, text);
    secrets_blank(&blanked);
    pthread_mutex_lock(&lock);
    if (progress_is_shown) buffer_add_text(&line, ERASE_LINE);
    progress_is_shown = false;
    text_add_printable(&line, blanked.data, blanked.length, true);
    buffer_add_byte(&line, '\n');
    write_all(STDERR_FILENO, line.data, line.length);
    pthread_mutex_unlock(&lock);
    buffer_free(&line);
    buffer_free(&blanked);
    free(text);
}

int error_print(const Error *error) {
    message("%s: error: %s", *error->place ? error->place : "tare", error->message);
    if (*error->excerpt) message("%s", error->excerpt);
    if (*error->hint) message("hint: %s", error->hint);
    return error->exit_code;
}

void message_progress(const char *line) {
    pthread_mutex_lock(&lock);
    if (*line || progress_is_shown) dprintf(STDERR_FILENO, ERASE_LINE "%s", line);
    progress_is_shown = *line;
    pthread_mutex_unlock(&lock);
}

void secret_add(const char *secret) {
    size_t length = strlen(secret);
    if (length < (secret[strspn(secret, "0123456789.-")] ? SHORTEST_SECRET : SHORTEST_INSIDE_WORDS)) return;
    pthread_mutex_lock(&lock);
    bool is_known = false;
    for (size_t at = 0; at < secrets.length; at += strlen(secrets.data + at) + 1)
        is_known |= !strcmp(secrets.data + at, secret);
    if (!is_known) buffer_add(&secrets, secret, length + 1);
    pthread_mutex_unlock(&lock);
}

void secrets_blank(Buffer *text) {
    pthread_mutex_lock(&lock);
    for (size_t at = 0; text->data && at < secrets.length; at += strlen(secrets.data + at) + 1) {
        const char *secret = secrets.data + at, *rest = text->data, *end = rest + text->length, *found;
        Buffer blanked = {0};
        size_t length = strlen(secret);
        while ((found = memmem(rest, (size_t)(end - rest), secret, length))) {
            buffer_add(&blanked, rest, (size_t)(found - rest));
            rest = found + length;
            /* The n of JSON's \n joins nothing. */
            bool is_joined = found > text->data && isalnum((unsigned char)found[-1]) &&
                             !(found > text->data + 1 && found[-2] == '\\');
            is_joined |= rest < end && isalnum((unsigned char)*rest);
            buffer_add_text(&blanked, is_joined && length < SHORTEST_INSIDE_WORDS ? secret : "***");
        }
        if (!blanked.data) continue;
        buffer_add(&blanked, rest, (size_t)(end - rest));
        buffer_free(text);
        *text = blanked;
    }
    pthread_mutex_unlock(&lock);
}

int terminal_columns(int descriptor) {
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return 0;
    return size.ws_col ? size.ws_col : 80;
}

bool terminal_wants_colour(int descriptor) {
    const char *refused = getenv("NO_COLOR");
    return isatty(descriptor) && !(refused && *refused) && !text_equal(getenv("TERM"), "dumb");
}
