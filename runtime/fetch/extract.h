/* Unpacks an archive, or a single compressed file, into an empty folder. Nothing is written outside it, no link points
   out of it, and only files, folders and links are made. */
#pragma once
#include "base/error.h"

bool extract(const char *archive_path, const char *directory, Error *error);
