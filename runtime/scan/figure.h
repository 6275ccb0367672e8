/* Numbers as logs and spreadsheets write them: `1,234.5`, `1,5`, `1 234`, `900us`, `nan`. */
#pragma once
#include "scan/regex.h"

typedef enum { FIGURE_NONE, FIGURE_NUMBER, FIGURE_AMBIGUOUS } FigureKind;

typedef struct {
    FigureKind kind;
    double value;  /* may be NaN or infinite */
    char mark;     /* the decimal mark that the text shows to be in use, or 0 */
    char unit[32]; /* what follows the number */
} Figure;

/* `mark` is the decimal mark, where that is known. With 0, `1.234` has a point and `1,234` is ambiguous. */
Figure figure_read(Span text, char mark);

/* Where a metric stands in the matches of a pattern. */
typedef struct {
    const Regex *regex; /* NULL if the whole match is the text */
    int group;          /* 0 for the first that took part */
    int unit_group;     /* 0 for none */
} Capture;

/* Reads a captured number, in the unit that it leaves in figure->unit. Fails, naming the text, if that is no number,
   is ambiguous, has an ending that is no unit, or is only a piece of the number that the line holds. */
bool figure_capture(Capture capture, const Span *groups, Span line, const char *expected_unit, Figure *figure,
                    Error *error);
Span capture_text(Capture capture, const Span *groups); /* without spaces around it */
Span span_trimmed(Span text);
