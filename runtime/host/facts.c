#include "host/facts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "process/helper.h"

/* What follows `label` at the start of a line, without the separator or quotes. */
static const char *after_label(Arena *arena, const char *text, const char *label) {
    while (text && !text_starts(text, label)) {
        text = strchr(text, '\n');
        text += text != NULL;
    }
    if (!text) return NULL;
    text += strlen(label);
    text += strspn(text, " \t:=\"");
    return arena_bytes(arena, text, strcspn(text, "\"\n"));
}

static const char *read_field(Arena *arena, const char *path, const char *label) {
    Buffer text = {0};
    Error unused;
    file_read(path, 8192, &text, &unused); /* a longer file still gives its start, which is all that is needed */
    const char *field = after_label(arena, text.data, label);
    buffer_free(&text);
    return field;
}

void facts_add_machine(Value *facts) {
    Arena *arena = facts->arena;
    struct utsname system = {0};
    uname(&system);
    const char *cpu = read_field(arena, "/proc/cpuinfo", "model name"); /* Arm kernels give none */
    double load = 0;
    getloadavg(&load, 1);
    const char *host = getenv("TARE_HOST"); /* history goes by host, and CI runners get a new name for every job */
    value_put_text(facts, "host", host && *host ? host : system.nodename);
    value_put_text(facts, "os", read_field(arena, "/etc/os-release", "PRETTY_NAME"));
    value_put_text(facts, "kernel", arena_format(arena, "%s %s", system.sysname, system.release));
    value_put_text(facts, "architecture", system.machine);
    value_put_text(facts, "cpu", cpu ? cpu : system.machine);
    value_put_number(facts, "cpus", (double)sysconf(_SC_NPROCESSORS_ONLN));
    value_put_number(facts, "memory", (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE));
    value_put_text(facts, "governor", read_field(arena, "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", ""));
    value_put_number(facts, "load", (double)(long)(load * 100) / 100);
}

/* NULL if it fails or prints nothing. */
static const char *first_line_of(Arena *arena, const char *directory, const char *const *words) {
    Captured git = helper_run((Command){.arguments = words, .directory = directory, .timeout = 60}, NULL, arena);
    size_t length = strcspn(git.output->text, "\n");
    return outcome_is_success(&git.outcome) && length ? arena_bytes(arena, git.output->text, length) : NULL;
}

/* The site of a remote such as git@host:owner/name.git, without any credentials. NULL for a local one. */
static const char *web_address(Arena *arena, const char *remote) {
    const char *scheme_end = remote ? strstr(remote, "://") : NULL, *host = scheme_end ? scheme_end + 3 : remote;
    if (!host) return NULL;
    const char *user_end = memrchr(host, '@', strcspn(host, "/"));
    if (user_end) host = user_end + 1;
    bool is_web = text_starts(remote, "http://") || text_starts(remote, "https://");
    int host_length = (int)strcspn(host, is_web ? "/" : ":/");
    const char *path = scheme_end ? strchr(host, '/') : host + host_length;
    if (!host_length || !path || (!scheme_end && *path != ':')) return NULL;
    path += strspn(path, ":/");
    char *address = arena_format(arena, "%s://%.*s/%.*s", text_starts(remote, "http://") ? "http" : "https",
                                 host_length, host, (int)strcspn(path, "?#"), path);
    if (text_ends(address, "/")) address[strlen(address) - 1] = '\0';
    if (text_ends(address, ".git")) address[strlen(address) - strlen(".git")] = '\0';
    return address;
}

static void add_subject(Value *facts, const char *directory, const char *commit) {
    const char *const words[] = {"git", "log", "-1", "--no-show-signature", "--format=%s", commit, "--", NULL};
    value_put_text(facts, "subject", first_line_of(facts->arena, directory, words));
}

Value *facts_git_at(Arena *arena, const char *directory, const Value *tree, const char *commit) {
    Value *facts = value_without(arena, tree, "changes");
    value_put_text(facts, "commit", commit);
    value_put(facts, "dirty", value_flag(arena, false));
    value_put(facts, "is_past", value_flag(arena, true));
    if (text_equal(commit, value_get_text(tree, "commit"))) return facts;
    value_put(facts, "branch", NULL);
    add_subject(facts, directory, commit);
    return facts;
}

Value *facts_git(Arena *arena, const char *directory) {
    static const char *const status[] = {"git",
                                         "--no-optional-locks",
                                         "status",
                                         "--porcelain=v2",
                                         "--branch",
                                         "--no-ahead-behind",
                                         "--untracked-files=no",
                                         NULL};
    Captured git = helper_run((Command){.arguments = status, .directory = directory, .timeout = 60}, NULL, arena);
    const char *text = git.output->text, *commit = after_label(arena, text, "# branch.oid");
    if (!outcome_is_success(&git.outcome) || !commit || *commit == '(') return NULL;
    const char *branch = after_label(arena, text, "# branch.head");
    Value *facts = value_map(arena);
    value_put_text(facts, "commit", commit);
    value_put_text(facts, "branch", text_equal(branch, "(detached)") ? NULL : branch);
    add_subject(facts, directory, commit);
    static const char *const remote[] = {"git", "config", "--get", "remote.origin.url", NULL};
    value_put_text(facts, "web", web_address(arena, first_line_of(arena, directory, remote)));
    bool is_dirty = strstr(text, "\n1 ") || strstr(text, "\n2 ") || strstr(text, "\nu ");
    value_put(facts, "dirty", value_flag(arena, is_dirty));
    if (!is_dirty) return facts;
    static const char *const diff[] = {
        "git", "--no-optional-locks", "diff", "--no-ext-diff", "--no-textconv", "HEAD", "--", NULL};
    const Value *changes =
        helper_run((Command){.arguments = diff, .directory = directory, .timeout = 60}, NULL, arena).output;
    value_put_text(facts, "changes",
                   arena_format(arena, "%016llx", (unsigned long long)text_hash(changes->text, changes->length)));
    return facts;
}

/* A claim is a shared lock on one byte of /dev/null: every user can take it, and it leaves no file behind. */
static struct flock claim_range(short type, const char *identity) {
    return (struct flock){.l_type = type, .l_start = (off_t)(text_hash(identity, strlen(identity)) >> 2), .l_len = 1};
}

int device_claim(const char *identity) {
    int claim = open("/dev/null", O_RDONLY | O_CLOEXEC);
    struct flock range = claim_range(F_RDLCK, identity);
    if (claim >= 0) fcntl(claim, F_OFD_SETLK, &range);
    return claim;
}

bool device_is_shared(int claim, const char *identity) {
    struct flock range = claim_range(F_WRLCK, identity);
    return fcntl(claim, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}
