#include "scan/unpack.h"

#include <archive.h>
#include <ctype.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"

enum { PACKED_BYTES = 64 * 1024 };

/* libarchive does not verify gzip's checksum, and a flipped bit in a log is a wrong figure, so zlib reads those. */
struct Unpacker {
    gzFile gzip;
    struct archive *archive;
    int status;
};

static bool suits_libarchive(const unsigned char *magic) {
    bool is_skippable_frame = (magic[0] & 0xF0) == 0x50 && !memcmp(magic + 1, "\x2A\x4D\x18", 3); /* as pzstd writes */
    return !memcmp(magic, "\x28\xB5\x2F\xFD", 4) || is_skippable_frame || !memcmp(magic, "\xFD\x37zXZ", 6) ||
           (!memcmp(magic, "BZh", 3) && isdigit(magic[3]) && !memcmp(magic + 4, "1AY&", 4));
}

Unpacker *unpacker_open(int descriptor) {
    unsigned char magic[8] = {0};
    if (pread(descriptor, magic, sizeof magic, 0) <= 0) return NULL;
    bool is_gzip = !memcmp(magic, "\x1F\x8B\x08", 3);
    if (!is_gzip && !suits_libarchive(magic)) return NULL;
    Unpacker *unpacker = allocate(sizeof *unpacker);
    if (is_gzip) {
        unpacker->gzip = gzdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "rb");
        if (unpacker->gzip) gzbuffer(unpacker->gzip, PACKED_BYTES);
        return unpacker;
    }
    struct archive *archive = unpacker->archive = archive_read_new();
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    unpacker->status = archive_read_open_fd(archive, descriptor, PACKED_BYTES);
    if (unpacker->status == ARCHIVE_OK)
        unpacker->status = archive_read_next_header(archive, &(struct archive_entry *){0});
    return unpacker;
}

ssize_t unpacker_read(Unpacker *unpacker, char *bytes, size_t size, const char **problem) {
    if (unpacker->archive) {
        ssize_t got = unpacker->status == ARCHIVE_EOF  ? 0
                      : unpacker->status == ARCHIVE_OK ? archive_read_data(unpacker->archive, bytes, size)
                                                       : -1;
        *problem = got < 0 ? archive_error_string(unpacker->archive) : NULL;
        if (!*problem) *problem = "it is damaged or cut short";
        return got < 0 ? -1 : got;
    }
    int got = gzread(unpacker->gzip, bytes, (unsigned)size), code = Z_OK;
    gzerror(unpacker->gzip, &code);
    *problem = code == Z_BUF_ERROR ? "it is cut short" : "it is damaged";
    return got > 0 || (got == 0 && code == Z_OK) ? got : -1;
}

void unpacker_close(Unpacker *unpacker) {
    if (!unpacker) return;
    if (unpacker->gzip) gzclose(unpacker->gzip);
    archive_read_free(unpacker->archive);
    free(unpacker);
}
