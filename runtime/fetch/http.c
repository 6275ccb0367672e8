#include "fetch/http.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/text.h"
#include "fetch/s3_signature.h"

enum { MOST_REDIRECTS = 10, DEFAULT_RETRIES = 4, DEFAULT_STALL_SECONDS = 60, LONGEST_WAIT_SECONDS = 120 };

typedef struct {
    Arena *arena;
    const Value *request;
    int file; /* of a download, or -1 */
    const char *state_path;
    bool will_verify;
    Transfer *transfer;
    FILE *upload; /* the body, if that is a file */

    CURL *curl; /* from here on, of one try */
    int64_t offset;
    const char *validator; /* the ETag or date of the part, or NULL */
    long status;
    double retry_after;
    Value *headers;
    Buffer body; /* of a download, only what an error says */
    bool has_begun, must_restart;
    int write_failure;
    const char *redirect;
    char problem[CURL_ERROR_SIZE];
} Exchange;

char *url_decoded(Arena *arena, const char *text) {
    char *decoded = curl_easy_unescape(NULL, text, 0, NULL);
    char *copy = arena_text(arena, decoded ? decoded : text);
    curl_free(decoded);
    return copy;
}

char *url_redacted(Arena *arena, const char *url) {
    const char *scheme_end = strstr(url, "://");
    if (!scheme_end) return arena_text(arena, url);
    const char *host = scheme_end + 3, *at = memrchr(host, '@', strcspn(host, "/?#"));
    const char *rest = at ? at + 1 : host;
    return arena_format(arena, "%.*s%.*s", (int)(host - url), url, (int)strcspn(rest, "?#"), rest);
}

bool address_is_metadata(const struct sockaddr *address) {
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 16 == 0xA9FE;
    if (address->sa_family != AF_INET6) return false;
    const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_V4MAPPED(six) ? !memcmp(six->s6_addr + 12, "\xA9\xFE", 2)
                                     : !memcmp(six->s6_addr, "\xFD\x00\x0E\xC2", 4);
}

static curl_socket_t open_socket(void *unused, curlsocktype purpose, struct curl_sockaddr *to) {
    (void)unused, (void)purpose;
    return address_is_metadata(&to->addr) ? CURL_SOCKET_BAD
                                          : socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

static size_t take_header(char *bytes, size_t size, size_t count, void *thing) {
    Exchange *exchange = thing;
    char *line = arena_bytes(exchange->arena, bytes, size * count), *colon = strchr(line, ':');
    line[strcspn(line, "\r\n")] = '\0';
    if (text_starts(line, "HTTP/")) exchange->headers = value_map(exchange->arena);
    if (text_starts(line, "HTTP/") || !colon) return size * count;
    *colon = '\0';
    for (char *at = line; *at; at++) *at = (char)tolower((unsigned char)*at);
    value_put_text(exchange->headers, line, colon + 1 + strspn(colon + 1, " \t"));
    return size * count;
}

/* The size of the file that a partial answer is of; 0 if it does not say. */
static int64_t whole_size(const Exchange *exchange) {
    const char *range = value_get_text(exchange->headers, "content-range"), *slash = range ? strchr(range, '/') : NULL;
    return slash ? strtoll(slash + 1, NULL, 10) : 0;
}

/* Not every server obeys If-Range, so the answer itself must show that it goes on from the part, in the same version.
   A checksum makes up for what it leaves unsaid. */
static bool continues_part(const Exchange *exchange, const char *tag) {
    const char *range = value_get_text(exchange->headers, "content-range");
    if (!range || !text_starts(range, arena_format(exchange->arena, "bytes %lld-", (long long)exchange->offset)) ||
        !(whole_size(exchange) || exchange->will_verify))
        return false;
    return !exchange->offset ||
           (tag && exchange->validator ? text_equal(tag, exchange->validator) : exchange->will_verify);
}

/* An answer from the file's start replaces the part. */
static bool begin_file(Exchange *exchange) {
    exchange->has_begun = true;
    const char *tag = value_get_text(exchange->headers, "etag");
    if (!tag || text_starts(tag, "W/")) tag = value_get_text(exchange->headers, "last-modified");
    if (exchange->status == 206 && !continues_part(exchange, tag)) return !(exchange->must_restart = true);
    if (exchange->status == 206 && exchange->offset) return true;
    exchange->offset = 0;
    if (ftruncate(exchange->file, 0) != 0) return !(exchange->write_failure = errno);
    file_write(exchange->state_path, tag, tag ? strlen(tag) : 0, &(Error){0});
    return true;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *thing) {
    Exchange *exchange = thing;
    curl_easy_getinfo(exchange->curl, CURLINFO_RESPONSE_CODE, &exchange->status);
    if (exchange->file < 0 || exchange->status / 100 != 2) {
        if (exchange->body.length > (exchange->file < 0 ? JSON_MAX_BYTES : 4096))
            return exchange->file < 0 ? 0 : size * count;
        buffer_add(&exchange->body, bytes, size * count);
    } else if (!exchange->has_begun && !begin_file(exchange)) {
        return 0;
    } else if (!write_all(exchange->file, bytes, size * count)) {
        exchange->write_failure = errno;
        return 0;
    }
    return size * count;
}

static int note_progress(void *thing, curl_off_t total, curl_off_t done, curl_off_t upload_total,
                         curl_off_t upload_done) {
    (void)upload_total, (void)upload_done;
    Exchange *exchange = thing;
    if (exchange->transfer && exchange->has_begun) {
        exchange->transfer->done = exchange->offset + done;
        if (total) exchange->transfer->total = exchange->offset + total;
    }
    return poll(&(struct pollfd){interrupt_descriptor(), POLLIN, 0}, 1, 0) > 0;
}

static struct curl_slist *own_headers(Exchange *exchange, const char *url, const char *method, bool is_trusted) {
    const Value *given = is_trusted ? value_get(exchange->request, "headers") : NULL;
    const Value *request = exchange->request;
    const char *secret = value_get_text(request, "password");
    S3Keys keys = {value_get_text(request, "user"), secret ? secret : "", value_get_text(request, "aws")};
    if (is_trusted && keys.key_id && keys.region)
        given = s3_sign(exchange->arena, keys, method, url, given, clock_now());
    struct curl_slist *list = NULL;
    for (size_t i = 0; i < value_count(given); i++)
        list = curl_slist_append(list, arena_format(exchange->arena, "%s: %s", value_key_at(given, i)->text,
                                                    value_to_text(exchange->arena, value_at(given, i))));
    Buffer validator = {0};
    if (exchange->file >= 0) file_read_end(exchange->state_path, 0, 512, &validator);
    exchange->validator = validator.length ? arena_bytes(exchange->arena, validator.data, validator.length) : NULL;
    exchange->offset =
        exchange->file >= 0 && (validator.length || exchange->will_verify) ? lseek(exchange->file, 0, SEEK_END) : 0;
    if (exchange->offset)
        list =
            curl_slist_append(list, arena_format(exchange->arena, "Range: bytes=%lld-", (long long)exchange->offset));
    if (exchange->offset && validator.length)
        list = curl_slist_append(list, arena_format(exchange->arena, "If-Range: %s", validator.data));
    buffer_free(&validator);
    return list;
}

static void set_request(Exchange *exchange, const char *method, bool is_trusted) {
    CURL *curl = exchange->curl;
    const Value *request = exchange->request, *body = value_get(request, "body");
    if (is_trusted && value_get_text(request, "user") && !value_get_text(request, "aws")) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, value_get_text(request, "user"));
        curl_easy_setopt(curl, CURLOPT_PASSWORD, value_get_text(request, "password"));
    }
    if (!strcmp(method, "HEAD")) curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    if (!strcmp(method, "HEAD") || !strcmp(method, "GET")) return;
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    if (exchange->upload) {
        rewind(exchange->upload);
        curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(curl, CURLOPT_READDATA, exchange->upload);
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)file_size(value_get_text(request, "file")));
        return;
    }
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)(value_is(body, VALUE_TEXT) ? body->length : 0));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, value_is(body, VALUE_TEXT) ? body->text : "");
}

/* The seconds that a 429 asks for in a header such as `RateLimit: "api";r=0;t=55`, as Hugging Face sends it. Every
   answer has the header, so it is the cause only if no requests remain. Its seconds are rounded down. */
static double rate_limit_wait(const Exchange *exchange) {
    const char *limit = value_get_text(exchange->headers, "ratelimit");
    if (exchange->status != 429 || !limit) return 0;
    const char *remaining = strstr(limit, "r=0"), *reset = remaining ? strstr(remaining, "t=") : NULL;
    return reset ? (double)strtol(reset + 2, NULL, 10) + 1 : 0;
}

static CURLcode perform(Exchange *exchange, const char *url, const char *method, bool is_trusted) {
    CURL *curl = exchange->curl;
    curl_easy_reset(curl);
    exchange->headers = value_map(exchange->arena);
    exchange->body.length = 0;
    exchange->has_begun = exchange->must_restart = false;
    exchange->problem[0] = '\0';
    struct curl_slist *headers = own_headers(exchange, url, method, is_trusted);
    long stall = (long)ceil(fmin(fmax(value_get_number(exchange->request, "timeout", DEFAULT_STALL_SECONDS), 1), 1e6));
    curl_easy_setopt(curl, CURLOPT_URL, url);
#if LIBCURL_VERSION_NUM >= 0x075500
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tare/" TARE_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, stall);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, stall);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, exchange->problem);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, note_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
    const char *authorities = getenv("CURL_CA_BUNDLE") ? getenv("CURL_CA_BUNDLE") : getenv("SSL_CERT_FILE");
    if (authorities && *authorities) curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    set_request(exchange, method, is_trusted);
    CURLcode code = curl_easy_perform(curl);
    char *redirect = NULL;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &exchange->status);
    curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
    exchange->redirect = arena_text(exchange->arena, redirect);
    exchange->retry_after = fmax((double)retry_after, rate_limit_wait(exchange));
    curl_slist_free_all(headers);
    return code;
}

/* Scheme, host and port, as they are written. */
static bool has_same_origin(Arena *arena, const char *first, const char *second) {
    const char *urls[] = {url_redacted(arena, first), url_redacted(arena, second)}, *host = strstr(urls[0], "://");
    size_t length = host ? (size_t)(host + 3 - urls[0]) + strcspn(host + 3, "/") : 0;
    return length && !strncasecmp(urls[0], urls[1], length) && (!urls[1][length] || urls[1][length] == '/');
}

static CURLcode follow(Exchange *exchange) {
    const char *first = value_get_text(exchange->request, "url"), *url = first,
               *method = value_get_text(exchange->request, "method");
    if (!method) method = "GET";
    for (int hops = 0; hops <= MOST_REDIRECTS; hops++) {
        CURLcode code = perform(exchange, url, method, !hops || has_same_origin(exchange->arena, first, url));
        bool is_reading = !strcmp(method, "GET") || !strcmp(method, "HEAD");
        if (code || !exchange->redirect || !(is_reading || exchange->status >= 307)) return code;
        if (!strncasecmp(url, "https:", 6) && strncasecmp(exchange->redirect, "https:", 6) != 0) {
            strcpy(
                exchange->problem,
                "it redirects from HTTPS to a plain connection"); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
            return CURLE_UNSUPPORTED_PROTOCOL;
        }
        url = exchange->redirect;
    }
    return CURLE_TOO_MANY_REDIRECTS;
}

static bool may_pass(CURLcode code, long status) {
    static const CURLcode passing[] = {CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT, CURLE_PARTIAL_FILE,
                                       CURLE_GOT_NOTHING,     CURLE_RECV_ERROR,         CURLE_SEND_ERROR,
                                       CURLE_HTTP2,           CURLE_HTTP2_STREAM,       CURLE_SSL_CONNECT_ERROR};
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        if (code == passing[i]) return true;
    return !code && (status == 408 || status == 429 || (status >= 500 && status != 501));
}

static void start_curl(void) { curl_global_init(CURL_GLOBAL_DEFAULT); }

static bool check_request(const Value *request, Arena *arena, Error *error) {
    const Value *headers = value_get(request, "headers");
    const char *method = value_get_text(request, "method");
    if (!value_get_text(request, "url")) return fail_input(error, "a request needs a url");
    if (method && method[strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
        return fail_input(error, "a method is a word in capitals");
    if (value_count(headers) && headers->kind != VALUE_MAP) return fail_input(error, "headers must be a map");
    for (size_t i = 0; i < value_count(headers); i++)
        if (strpbrk(value_key_at(headers, i)->text, "\r\n: ") ||
            strpbrk(value_to_text(arena, value_at(headers, i)), "\r\n"))
            return fail_input(error, "a header has a line end in it, or a bad name");
    return true;
}

/* True once an answer has come whole. A try that gets further than any before it is not counted. */
static bool exchange_run(Exchange *exchange, Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    if (!check_request(exchange->request, exchange->arena, error)) return false;
    const char *method = value_get_text(exchange->request, "method");
    double retries =
        value_get_number(exchange->request, "retries",
                         !method || !strcmp(method, "GET") || !strcmp(method, "HEAD") ? DEFAULT_RETRIES : 0);
    exchange->curl = curl_easy_init();
    CURLcode code = CURLE_FAILED_INIT;
    for (int64_t failures = 0, furthest = 0; exchange->curl; failures++) {
        code = follow(exchange);
        bool is_stale = exchange->offset && (exchange->must_restart || exchange->status == 416);
        if (is_stale && failures <= (int64_t)retries && ftruncate(exchange->file, 0) == 0) continue;
        int64_t reached = exchange->file < 0 ? 0 : lseek(exchange->file, 0, SEEK_END);
        if (!code && exchange->file >= 0 && exchange->status == 206 && reached < whole_size(exchange)) {
            code = CURLE_PARTIAL_FILE;
            if (exchange->offset && reached > exchange->offset) { /* a server may cap its ranges, which is no failure */
                failures--;
                continue;
            }
        }
        if (reached > furthest) failures = 0;
        if (reached > furthest) furthest = reached;
        double wait = fmin(fmax(exchange->retry_after, 0.25 * exp2((double)failures)), LONGEST_WAIT_SECONDS);
        if (!may_pass(code, exchange->status) || (double)failures >= retries || !interrupt_sleep(wait)) break;
    }
    curl_easy_cleanup(exchange->curl);
    const char *cause = exchange->write_failure  ? strerror(exchange->write_failure)
                        : exchange->must_restart ? "the server sends parts that cannot be joined safely"
                        : *exchange->problem     ? exchange->problem
                                                 : curl_easy_strerror(code);
    return !code ||
           fail_system(error, "%s: %s", url_redacted(exchange->arena, value_get_text(exchange->request, "url")), cause);
}

const Value *http_request(Arena *arena, const Value *request, Error *error) {
    Exchange exchange = {.arena = arena, .request = request, .file = -1};
    const char *path = value_get_text(request, "file");
    bool ok = !path || (exchange.upload = fopen(path, "re")) || fail_system(error, "cannot read %s: %m", path);
    Value *response = ok && exchange_run(&exchange, error) ? value_map(arena) : NULL;
    if (response) {
        value_put_number(response, "status", (double)exchange.status);
        value_put(response, "headers", exchange.headers);
        value_put(response, "body", value_bytes(arena, exchange.body.data, exchange.body.length));
    }
    if (exchange.upload) fclose(exchange.upload);
    buffer_free(&exchange.body);
    return response;
}

bool http_download(const Value *request, const char *path, const char *state_path, bool will_verify, Transfer *transfer,
                   Error *error) {
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0) return fail_system(error, "cannot write %s: %m", path);
    Exchange exchange = {arena_new(), request, file, state_path, will_verify, transfer};
    bool ok = exchange_run(&exchange, error);
    if (!ok)
        error_hint(error, exchange.write_failure
                              ? "TARE_CACHE names another folder"
                              : "check the address and the network; the next run goes on from what has arrived");
    if (ok && exchange.status != 200 && exchange.status != 206) {
        ok = fail_system(error, "%s: the server answered %ld",
                         url_redacted(exchange.arena, value_get_text(request, "url")), exchange.status);
        error_hint(error, exchange.status == 401 || exchange.status == 403
                              ? "it needs other credentials: docs/reference/data.md lists the variables"
                          : may_pass(CURLE_OK, exchange.status) ? "try again later"
                                                                : "check the address");
    }
    if (ok && !exchange.has_begun)
        ok = begin_file(&exchange) || fail_system(error, "cannot write %s", path); /* an empty file */
    if ((fdatasync(file) | close(file)) != 0 && ok) ok = fail_system(error, "cannot write %s: %m", path);
    buffer_free(&exchange.body);
    arena_free(exchange.arena);
    return ok;
}
