/* Unpacks an archive, or a single compressed file, into an empty folder. Nothing is written outside it, and only files,
   folders and links are made. */
#pragma once
#include "base/error.h"

typedef enum {
    LINKS_ANYWHERE, /* as a virtual environment's link to its Python does */
    LINKS_INSIDE,   /* for files that tare will quote in reports: a link that may lead out is refused */
} LinkRule;

bool extract(const char *archive_path, const char *directory, LinkRule links, Error *error);
