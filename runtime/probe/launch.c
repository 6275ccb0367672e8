#include "probe/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Leaves one free slot before the list, where a shell can be put. */
static const char **decode_list(Frame *frame) {
    uint64_t count = frame_number(frame);
    const char **slots = count <= frame->length ? calloc((size_t)count + 2, sizeof *slots) : NULL;
    if (!slots) {
        frame->is_broken = true;
        return NULL;
    }
    for (size_t i = 1; i <= count; i++) slots[i] = frame_text(frame);
    return slots + 1;
}

bool launch_decode(Launch *launch, Frame *frame) {
    launch->flags = frame_number(frame);
    launch->timeout = (int64_t)frame_number(frame);
    launch->max_output = frame_number(frame);
    launch->directory = frame_text(frame);
    launch->input = frame_text(frame);
    launch->output = frame_text(frame);
    launch->errors = frame_text(frame);
    launch->folders = decode_list(frame);
    launch->arguments = decode_list(frame);
    launch->settings = decode_list(frame);
    launch->own_setting = NULL;
    launch->environment = NULL;
    launch->message[0] = '\0';
    return !frame->is_broken && launch->arguments[0];
}

void launch_free(Launch *launch) {
    const char **lists[] = {launch->folders, launch->arguments, launch->settings};
    for (int i = 0; i < 3; i++)
        if (lists[i]) free(lists[i] - 1);
    free(launch->environment);
}

static bool refuse(Launch *launch, const char *action, const char *name) {
    snprintf(launch->message, sizeof launch->message, "cannot %s %s: %s", action, name, strerror(errno));
    return false;
}

static const char *find_setting(const char *const *settings, const char *name_and_more) {
    size_t length = strcspn(name_and_more, "=") + 1;
    for (; *settings; settings++)
        if (!strncmp(*settings, name_and_more, length)) return *settings + length;
    return NULL;
}

static bool build_environment(Launch *launch) {
    size_t count = 0, used = 0;
    for (char **entry = environ; *entry; entry++) count++;
    for (const char **entry = launch->settings; *entry; entry++) count++;
    launch->environment = calloc(count + 2, sizeof *launch->environment);
    if (!launch->environment) return refuse(launch, "build", "the environment");
    if (launch->own_setting) launch->environment[used++] = launch->own_setting;
    for (const char **entry = launch->settings; *entry; entry++) launch->environment[used++] = *entry;
    for (char **entry = environ; *entry; entry++) {
        /* Where tare is itself a benchmark, that socket is not this probe's. */
        bool is_outer_socket = !strncmp(*entry, MARKS_VARIABLE "=", strlen(MARKS_VARIABLE "="));
        if (!is_outer_socket && !find_setting(launch->settings, *entry)) launch->environment[used++] = *entry;
    }
    return true;
}

static bool find_program(Launch *launch, const char *name) {
    if (strchr(name, '/')) {
        snprintf(launch->program, sizeof launch->program, "%s", name);
        return true;
    }
    const char *path = find_setting(launch->environment, "PATH=");
    for (path = path ? path : "/usr/local/bin:/usr/bin:/bin";; path += strcspn(path, ":") + 1) {
        int length = (int)strcspn(path, ":");
        snprintf(launch->program, sizeof launch->program, "%.*s%s%s", length, path, length ? "/" : "", name);
        struct stat status;
        if (stat(launch->program, &status) == 0 && S_ISREG(status.st_mode) && access(launch->program, X_OK) == 0)
            return true;
        if (!path[length]) break;
    }
    snprintf(launch->message, sizeof launch->message, "cannot start \"%s\": it is not on the PATH", name);
    return false;
}

/* A recipe's own PATH need not hold a shell. */
static bool find_shell(Launch *launch) { return find_program(launch, access("/bin/sh", X_OK) == 0 ? "/bin/sh" : "sh"); }

static bool open_as(int target, const char *path, int flags) {
    /* Opening a FIFO must not hang the probe, so it blocks only once it is open. */
    int descriptor = open(path, flags | O_NONBLOCK | O_NOCTTY, 0666);
    if (descriptor < 0) return false;
    fcntl(descriptor, F_SETFL, flags & O_APPEND);
    dup2(descriptor, target);
    close(descriptor);
    return true;
}

static bool open_logs(Launch *launch) {
    const int flags = O_WRONLY | O_CREAT | O_APPEND;
    for (const char **folder = launch->folders; *folder; folder++)
        if (mkdir(*folder, 0777) != 0 && errno != EEXIST) return refuse(launch, "make the folder", *folder);
    if (!open_as(STDOUT_FILENO, launch->output, flags)) return refuse(launch, "write", launch->output);
    if (!strcmp(launch->output, launch->errors)) return dup2(STDOUT_FILENO, STDERR_FILENO) >= 0;
    return open_as(STDERR_FILENO, launch->errors, flags) || refuse(launch, "write", launch->errors);
}

/* The sides of a duet have a probe each, and those have the same CPUs, so they agree on the last. */
static bool choose_duet_cpu(Launch *launch) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return refuse(launch, "list", "the CPUs");
    int last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &allowed)) last--;
    CPU_ZERO(&launch->duet_cpu);
    CPU_SET(last, &launch->duet_cpu);
    return true;
}

bool launch_prepare(Launch *launch, Ending *ending) {
    *ending = ENDED_BY_ERROR;
    if (!open_logs(launch) || !build_environment(launch)) return false;
    if (launch->flags & RUN_IN_DUET && !choose_duet_cpu(launch)) return false;
    *ending = ENDED_NOT_STARTED;
    if (*launch->directory && chdir(launch->directory) != 0)
        return refuse(launch, "enter the folder", launch->directory);
    if (!open_as(STDIN_FILENO, launch->input, O_RDONLY)) return refuse(launch, "read the input", launch->input);
    return strcmp(launch->arguments[0], "sh") ? find_program(launch, launch->arguments[0]) : find_shell(launch);
}

/* vfork costs the least, and lends the child no memory but the probe's own megabyte. The child has its own group,
   so `kill 0` stays within it; the probe's session has no terminal that could stop it. */
static pid_t spawn(const Launch *launch, const char **arguments, volatile int *cause) {
    static const sigset_t none;
    pid_t id = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (id == 0) {
        // NOLINTBEGIN(clang-analyzer-unix.Vfork): plain system calls, and a write that the parent expects
        setpgid(0, 0);
        sigprocmask(SIG_SETMASK, &none, NULL);
        if (!(launch->flags & RUN_IN_DUET) || sched_setaffinity(0, sizeof launch->duet_cpu, &launch->duet_cpu) == 0)
            execve(launch->program, (char **)arguments, (char **)launch->environment);
        *cause = errno;
        _exit(127);
        // NOLINTEND(clang-analyzer-unix.Vfork)
    }
    if (id > 0 && *cause) waitpid(id, NULL, 0);
    return id;
}

pid_t launch_start(Launch *launch, Ending *ending) {
    const char *name = launch->arguments[0];
    volatile int cause = 0;
    pid_t id = spawn(launch, launch->arguments, &cause);
    char script[PATH_MAX];
    if (cause == ENOEXEC) { /* a script without #!, which a shell would run too */
        launch->arguments[-1] = "sh";
        launch->arguments[0] = memcpy(script, launch->program, sizeof script);
        cause = 0;
        find_shell(launch);
        id = spawn(launch, launch->arguments - 1, &cause);
        launch->arguments[0] = name;
    }
    if (id > 0 && !cause) return id;
    *ending = cause ? ENDED_NOT_STARTED : ENDED_BY_ERROR;
    if (cause) errno = cause;
    if (cause == ENOENT && access(launch->program, F_OK) == 0)
        snprintf(launch->message, sizeof launch->message,
                 "cannot start %s: its interpreter is missing, or its #! line ends in CRLF", name);
    else refuse(launch, "start", name);
    return -1;
}
