/* An entry has `content`, which is whole and verified; `unpacked`; `record.json`, with the digest and the state in
   which each of those was last seen; and `partial`, where a download waits. Local data stays where it is, and its entry
   holds the rest. */
#include "fetch/data.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "fetch/digest.h"
#include "fetch/downloads.h"
#include "fetch/extract.h"

typedef struct {
    Arena *arena;
    Data *data;
    const char *directory, *shown; /* `shown` is the URL less its secrets */
    CacheEntry *entry;
    Value *record;
    bool is_local, is_missing, is_altered;
    size_t first_download, end_download;
} Item;

static const char *within(const Item *item, const char *name) { return path_join(item->arena, item->directory, name); }

/* A file keeps its own name, since programs go by endings. */
static const char *content_path(const Item *item) {
    const char *file = value_get_text(item->record, "file");
    return item->is_local ? item->data->url : path_join(item->arena, within(item, "content"), file ? file : ".");
}

static bool is_as_recorded(const Item *item, const char *key, const char *path) {
    const char *status = digest_status(item->arena, path);
    return status && text_equal(status, value_get_text(item->record, key));
}

static bool check_digest(const Item *item, const char *digest, Error *error) {
    const Data *data = item->data;
    if (!data->checksum || !strcasecmp(digest, data->checksum)) return true;
    fail_system(error, "%s has the %s %s, but %s was expected", item->shown, data->kind, digest, data->checksum);
    return error_hint(error,
                      "if the file was meant to change, pin the new %s; otherwise the address gives something else, "
                      "such as a sign-in page",
                      data->kind);
}

/* Sets `is_missing`. A file that may have changed is hashed again; only one that has is thrown away. */
static bool examine(Item *item, Error *error) {
    Buffer text = {0};
    file_read_end(within(item, "record.json"), 0, 1 << 16, &text);
    const Value *record = text.length ? json_parse(item->arena, text.data, text.length, error) : NULL;
    buffer_free(&text);
    item->record = value_overlay(item->arena, value_is(record, VALUE_MAP) ? record : NULL, NULL);
    const char *path = content_path(item), *recorded = value_get_text(item->record, "digest");
    if (recorded && is_as_recorded(item, "content", path)) return true;
    bool is_plain_folder = item->is_local && file_is_directory(path) && !item->data->checksum;
    const char *digest = is_plain_folder              ? ""
                         : item->is_local || recorded ? digest_path(item->arena, item->data->kind, path, error)
                                                      : NULL;
    if (item->is_local && !(digest && check_digest(item, digest, error))) return false;
    item->is_missing = !item->is_local && (!digest || !text_equal(digest, recorded));
    item->is_altered = item->is_missing && recorded;
    if (!text_equal(digest, recorded)) value_put(item->record, "unpacked", NULL);
    value_put_text(item->record, "digest", item->is_missing ? NULL : digest);
    value_put_text(item->record, "content", digest_status(item->arena, path));
    return true;
}

/* Runs that start together on a cold cache have nothing to replace. No run can join while this one has the lock. */
static bool may_replace(const Item *item, const char *name, Error *error) {
    if (!file_is_directory(within(item, name)) || !cache_is_shared(item->entry)) return true;
    fail_system(error, "the cached copy of %s must be replaced, but another run is using it", item->shown);
    return error_hint(error, "wait for that run to end, or name another folder in TARE_CACHE");
}

static bool plan_downloads(Item *item, const Fetcher *fetcher, Download **downloads, size_t *count, Error *error) {
    Arena *arena = item->arena;
    if (fetcher->is_offline) {
        fail_system(error, item->is_altered ? "the cached copy of %s was altered" : "%s is not in the cache",
                    item->shown);
        return error_hint(error, "run once without --offline");
    }
    if (!may_replace(item, "content", error)) return false;
    if (item->is_altered) message("tare: the cached copy of %s was altered, so it is fetched again", item->shown);
    const Value *found = fetcher->resolve(fetcher->context, item->data->url, item->data->options, arena, error),
                *objects = value_get(found, "objects");
    if (!found) return false;
    value_put_text(item->record, "file",
                   value_get_flag(found, "is_folder", false) ? NULL : value_get_text(value_at(objects, 0), "path"));
    item->first_download = *count;
    for (size_t i = 0; i < value_count(objects); i++) {
        const char *name = value_get_text(value_at(objects, i), "path"), *bounded = arena_format(arena, "/%s/", name);
        if (strstr(bounded, "/../") || strstr(bounded, "//") || strstr(bounded, "/./"))
            return fail_system(error, "%s holds \"%s\", which leads outside its folder", item->shown, name);
        const char *part = path_join(arena, within(item, "partial"), digest_text(arena, "md5", name));
        *ARENA_APPEND(arena, *downloads, *count) = (Download){
            .request = value_at(objects, i), .name = name, .path = part, .will_verify = item->data->checksum};
    }
    item->end_download = *count;
    return directory_make(within(item, "partial"), error);
}

static bool put_in_place(const Item *item, const char *fresh, const char *name, Error *error) {
    directory_remove(within(item, name));
    return rename(fresh, within(item, name)) == 0 || fail_system(error, "cannot move %s into place: %m", fresh);
}

static bool accept_downloads(Item *item, const Download *downloads, Error *error) {
    Arena *arena = item->arena;
    const char *fresh = within(item, "partial/whole"), *file = value_get_text(item->record, "file");
    for (size_t i = item->first_download; downloads && i < item->end_download; i++) {
        if (downloads[i].error) *error = *downloads[i].error;
        if (downloads[i].error) return false;
    }
    directory_remove(fresh);
    bool ok = true;
    for (size_t i = item->first_download; ok && downloads && i < item->end_download; i++) {
        const char *path = path_join(arena, fresh, downloads[i].name);
        /* Dated a little back, so that a write within the same tick of the file system's clock shows too. */
        struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = time(NULL) - 2}};
        ok = directory_make(path_directory(arena, path), error) &&
             ((rename(downloads[i].path, path) == 0 && utimensat(AT_FDCWD, path, times, 0) == 0) ||
              fail_system(error, "cannot write %s: %m", path));
    }
    const char *digest =
        ok ? digest_path(arena, item->data->kind, file ? path_join(arena, fresh, file) : fresh, error) : NULL;
    ok = digest && check_digest(item, digest, error) && put_in_place(item, fresh, "content", error);
    directory_remove(within(item, "partial"));
    value_put_text(item->record, "digest", digest);
    value_put_text(item->record, "content", digest_status(arena, content_path(item)));
    value_put(item->record, "unpacked", NULL);
    return ok;
}

static bool unpack(Item *item, Error *error) {
    const char *path = within(item, "unpacked"), *fresh = within(item, "unpacking");
    if (is_as_recorded(item, "unpacked", path)) return true;
    if (!may_replace(item, "unpacked", error)) return false;
    if (value_get_text(item->record, "unpacked"))
        message("tare: the unpacked copy of %s was altered, so it is unpacked again", item->shown);
    directory_remove(fresh);
    bool ok = (extract(content_path(item), fresh, LINKS_ANYWHERE, error) ||
               error_prefix(error, "cannot unpack %s: ", item->shown)) &&
              put_in_place(item, fresh, "unpacked", error);
    directory_remove(fresh);
    value_put_text(item->record, "unpacked", ok ? digest_status(item->arena, path) : NULL);
    return ok;
}

static bool complete(Item *item, const Download *downloads, Error *error) {
    Data *data = item->data;
    if (item->is_missing && !accept_downloads(item, downloads, error)) return false;
    bool ok = !data->extracts || unpack(item, error);
    const char *record = json_text(item->arena, item->record);
    data->digest = value_get_text(item->record, "digest");
    data->path = data->extracts ? within(item, "unpacked") : content_path(item);
    if (ok && !data->checksum && *data->digest)
        message("tare: data \"%s\" has no checksum; to pin it, add %s: %s", data->name, data->kind, data->digest);
    return ok && file_write(within(item, "record.json"), record, strlen(record), error);
}

static int by_directory(const void *left, const void *right) {
    return strcmp(((const Item *)left)->directory, ((const Item *)right)->directory);
}

static Item item_of(Arena *arena, Data *data) {
    Item item = {.arena = arena, .data = data, .shown = url_redacted(arena, data->url), .is_local = *data->url == '/'};
    /* Pinned bytes are the same wherever they come from, and a signed address changes from day to day. */
    const char *origin =
        data->checksum && !item.is_local
            ? path_name(item.shown)
            : arena_format(arena, "%s %s", data->url, json_text(arena, value_get(data->options, "endpoint")));
    item.directory = cache_path(
        arena, "data",
        arena_format(arena, "%s %s %s %d", origin, data->kind, data->checksum ? data->checksum : "", data->extracts));
    return item;
}

static bool name_failure(const Item *item, Error *error) {
    error->exit_code = EXIT_SYSTEM;
    return error_prefix(error, "data \"%s\": ", item->data->name);
}

bool data_fetch(Arena *arena, Data *all, size_t count, const Fetcher *fetcher, Error *error) {
    Item *items = arena_allocate(arena, count * sizeof *items);
    for (size_t i = 0; i < count; i++) items[i] = item_of(arena, &all[i]);
    qsort(items, count, sizeof *items, by_directory); /* every run takes its locks in one order */
    Download *downloads = NULL;
    size_t download_count = 0;
    for (Item *item = items; item < items + count; item++) {
        if (item > items && !by_directory(item, item - 1)) continue;
        item->entry = cache_lock(arena, item->directory, item->shown, error);
        if (!item->entry || !examine(item, error) ||
            (item->is_missing && !plan_downloads(item, fetcher, &downloads, &download_count, error)))
            return name_failure(item, error);
    }
    enum { MOST_FAILURES = 8 }; /* a host that is down must not be asked for each of a thousand files */
    downloads_run(arena, downloads, download_count, MOST_FAILURES, fetcher->progress);
    bool ok = true;
    for (Item *item = items; item < items + count; item++) {
        Error later, *own = ok ? error : &later;
        if (item->entry) {
            ok &= complete(item, downloads, own) || name_failure(item, own);
            cache_unlock(item->entry);
        } else if (item > items) {
            item->data->path = item[-1].data->path;
            item->data->digest = item[-1].data->digest;
        }
    }
    return ok;
}
