#include "base/message.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/secrets.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool progress_is_shown;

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

int terminal_columns(int descriptor) {
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return 0;
    return size.ws_col ? size.ws_col : 80;
}

bool terminal_wants_colour(int descriptor) {
    const char *refused = getenv("NO_COLOR");
    return isatty(descriptor) && !(refused && *refused) && !text_equal(getenv("TERM"), "dumb");
}
