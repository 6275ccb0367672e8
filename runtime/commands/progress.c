#include "commands/progress.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"

#define REDRAW_SECONDS 0.1
enum { BAR_COLUMNS = 20, FEWEST_NAME_COLUMNS = 16 };

static void add_time_left(Buffer *out, double seconds) {
    long whole = seconds > 0 ? lround(ceil(fmin(seconds, 1e9))) : 0;
    if (interrupt_signal()) buffer_add_text(out, "  stopping");
    else if (whole >= 3600) buffer_format(out, "  %ld h %02ld min left", whole / 3600, whole / 60 % 60);
    else if (whole >= 60) buffer_format(out, "  %ld min %02ld s left", whole / 60, whole % 60);
    else if (whole) buffer_format(out, "  %ld s left", whole);
}

static void draw(const Progress *progress, const char *subject, size_t columns) {
    Buffer line = {0}, tail = {0};
    buffer_format(&tail, "  %s", progress->activity);
    if (progress->count) buffer_format(&tail, " %d/%d", progress->number, progress->count);
    add_time_left(&tail, progress->seconds_left);

    double fraction = (double)progress->done / (double)progress->total;
    size_t bar = columns >= tail.length + BAR_COLUMNS + FEWEST_NAME_COLUMNS + 8 ? BAR_COLUMNS : 0, used, width;
    for (size_t i = 0; i < bar; i++) buffer_add_text(&line, (double)i + 0.5 < fraction * (double)bar ? "█" : "░");
    buffer_format(&line, "%s%3.0f%%  ", bar ? " " : "", floor(100 * fraction));
    text_fit(line.data, line.length, SIZE_MAX, &used);
    size_t room = columns > used + tail.length + 2 ? columns - used - tail.length - 2 : 0;
    size_t length = strlen(subject), whole;
    text_fit(subject, length, SIZE_MAX, &whole); /* the middle of an id tells the least */
    size_t start = whole > room ? text_fit(subject, length, room / 2, &width) : length;
    size_t rest = whole > room ? text_fit(subject, length, whole - room / 2, &width) : length;
    buffer_format(&line, "%.*s%s%s%s", (int)start, subject, whole > room ? "…" : "", subject + rest, tail.data);
    buffer_cut(&line, text_fit(line.data, line.length, columns - 1, &width)); /* a line that wraps cannot be redrawn */
    message_progress(line.data);
    buffer_free(&line);
    buffer_free(&tail);
}

void progress_show(const Progress *progress) {
    static double last_drawn;
    double now = clock_seconds();
    if (!progress->is_new && now - last_drawn < REDRAW_SECONDS) return;
    last_drawn = now;
    int columns = text_equal(getenv("TERM"), "dumb") ? 0 : terminal_columns(STDERR_FILENO);
    Buffer subject = {0};
    text_add_printable(&subject, progress->subject, strlen(progress->subject), false);
    if (progress->device) buffer_format(&subject, " on %s", progress->device);
    if (columns) draw(progress, subject.data, (size_t)columns);
    else if (progress->is_new)
        message("[%3lld%%] %s%s%s", (long long)(100 * progress->done / progress->total), subject.data,
                progress->count ? "" : ": ", progress->count ? "" : progress->activity);
    buffer_free(&subject);
}

void progress_clear(void) { message_progress(""); }
