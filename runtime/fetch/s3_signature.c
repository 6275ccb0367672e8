#include "fetch/s3_signature.h"

#include <ctype.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/buffer.h"
#include "base/text.h"
#include "fetch/digest.h"

typedef struct {
    const char *name, *value;
} Field;

typedef struct {
    Field *items;
    size_t count;
} Fields;

static int by_name(const void *left, const void *right) {
    const Field *first = left, *second = right;
    int order = strcmp(first->name, second->name);
    return order ? order : strcmp(first->value, second->value);
}

static void add_sorted_query(Buffer *out, Arena *arena, const char *query) {
    Fields fields = {0};
    char *rest = arena_text(arena, query);
    for (char *part; (part = strsep(&rest, "&"));) {
        const char *name = strsep(&part, "=");
        if (*name) *ARENA_APPEND(arena, fields.items, fields.count) = (Field){name, part ? part : ""};
    }
    if (fields.count) qsort(fields.items, fields.count, sizeof *fields.items, by_name);
    for (size_t i = 0; i < fields.count; i++)
        buffer_format(out, "%s%s=%s", i ? "&" : "", fields.items[i].name, fields.items[i].value);
}

static Value *in_lower_case(Arena *arena, const Value *headers) {
    Value *lowered = value_map(arena);
    for (size_t i = 0; i < value_count(headers); i++) {
        char *name = arena_text(arena, value_key_at(headers, i)->text);
        for (char *at = name; *at; at++) *at = (char)tolower((unsigned char)*at);
        value_put_text(lowered, name, value_to_text(arena, value_at(headers, i)));
    }
    return lowered;
}

/* Adds a line for each header that S3 wants signed, and gives their names. */
static const char *add_signed_headers(Buffer *out, Arena *arena, const Value *headers) {
    Fields fields = {0};
    for (size_t i = 0; i < headers->length; i++) {
        const char *name = value_key_at(headers, i)->text;
        if (text_equal(name, "host") || text_starts(name, "x-amz-"))
            *ARENA_APPEND(arena, fields.items, fields.count) = (Field){name, value_at(headers, i)->text};
    }
    if (fields.count) qsort(fields.items, fields.count, sizeof *fields.items, by_name);
    Buffer names = {0};
    for (size_t i = 0; i < fields.count; i++) {
        buffer_format(out, "%s:%s\n", fields.items[i].name, fields.items[i].value);
        buffer_format(&names, "%s%s", i ? ";" : "", fields.items[i].name);
    }
    return buffer_finish(&names, arena);
}

/* Each text is keyed with the digest of the one before. */
static const char *chained_digest(Arena *arena, const char *secret, const char *const *texts) {
    const void *key = secret;
    size_t key_length = strlen(secret);
    for (; *texts; texts++) {
        unsigned char *digest = arena_allocate(arena, SHA256_DIGEST_LENGTH);
        HMAC(EVP_sha256(), key, (int)key_length, (const unsigned char *)*texts, strlen(*texts), digest, NULL);
        key = digest;
        key_length = SHA256_DIGEST_LENGTH;
    }
    return digest_spell(arena, key, key_length);
}

Value *s3_sign(Arena *arena, S3Keys keys, const char *method, const char *url, const Value *headers, int64_t now) {
    const char *host = strstr(url, "://") ? strstr(url, "://") + 3 : url;
    const char *path = host + strcspn(host, "/?"), *query = path + strcspn(path, "?");
    char moment[32];
    time_t seconds = (time_t)(now / 1000000);
    strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &(struct tm){0}));
    const char *day = arena_bytes(arena, moment, strcspn(moment, "T"));

    Value *all = in_lower_case(arena, headers);
    if (!value_get(all, "host")) value_put_text(all, "host", arena_bytes(arena, host, (size_t)(path - host)));
    if (!value_get(all, "x-amz-content-sha256")) value_put_text(all, "x-amz-content-sha256", "UNSIGNED-PAYLOAD");
    value_put_text(all, "x-amz-date", moment);

    Buffer request = {0};
    buffer_format(&request, "%s\n%s\n", method, query > path ? arena_bytes(arena, path, (size_t)(query - path)) : "/");
    add_sorted_query(&request, arena, *query ? query + 1 : "");
    buffer_add_byte(&request, '\n');
    const char *names = add_signed_headers(&request, arena, all);
    buffer_format(&request, "\n%s\n%s", names, value_get_text(all, "x-amz-content-sha256"));

    const char *scope = arena_format(arena, "%s/%s/s3/aws4_request", day, keys.region);
    const char *statement = arena_format(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", moment, scope,
                                         digest_text(arena, "sha256", buffer_finish(&request, arena)));
    const char *signature = chained_digest(arena, arena_format(arena, "AWS4%s", keys.secret),
                                           (const char *[]){day, keys.region, "s3", "aws4_request", statement, NULL});
    value_put_text(all, "authorization",
                   arena_format(arena, "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s", keys.key_id,
                                scope, names, signature));
    return all;
}
