/* The probe: a small static program that starts and measures commands for tare. Usage: probe [--cpus 0,2-3] */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe/channel.h"
#include "probe/measure.h"
#include "probe/sampler.h"
#include "probe/tree.h"

/* Commands inherit the probe's CPUs, so moving there is in none of their times. */
static bool pin(const char *list) {
    cpu_set_t wanted, granted;
    CPU_ZERO(&wanted);
    for (char *next = (char *)list; *next; next += *next == ',') {
        const char *start = next;
        unsigned long first = strtoul(next, &next, 10), last = *next == '-' ? strtoul(next + 1, &next, 10) : first;
        if (next == start || last >= CPU_SETSIZE) return false;
        for (unsigned long cpu = first; cpu <= last; cpu++) CPU_SET(cpu, &wanted);
    }
    /* The kernel drops the CPUs that it cannot give, as long as one is left. */
    return sched_setaffinity(0, sizeof wanted, &wanted) == 0 && sched_getaffinity(0, sizeof granted, &granted) == 0 &&
           CPU_EQUAL(&wanted, &granted);
}

/* No signal but SIGKILL stops the probe, and a command gets every signal in its default state. */
static void block_signals(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    /* Zeros are SIG_DFL. The C library would refuse the two signals of its own, which its posix_spawn ignores. */
    static const uint64_t by_default[8];
    for (int number = 1; number < NSIG; number++) syscall(SYS_rt_sigaction, number, by_default, NULL, NSIG / 8);
}

static int serve(const char *cpus) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sampler_prepare();
    if (cpus && !pin(cpus)) {
        fprintf(stderr, "not all of the CPUs %s exist and are allowed here\n", cpus);
        return 1;
    }
    int home = open(".", O_PATH | O_CLOEXEC);
    if (!channel_open()) return 1;
    Usage unmeasured = {0};
    Frame frame = {0};
    for (uint64_t kept_log_limit = 0;;) { /* what a hook left running goes on printing to the hook's log */
        while (!channel_wait(kept_log_limit ? 100 * MILLISECOND : -1, -1)) {
            if (kept_log_limit) measure_cut_logs(kept_log_limit);
            channel_forget_children();
            while (tree_reap(&unmeasured, NULL) > 0) continue;
        }
        if (!channel_receive(&frame)) break;
        if (frame_number(&frame) != FRAME_RUN) continue;
        Launch launch;
        bool is_sound = launch_decode(&launch, &frame);
        if (is_sound && *launch.directory != '/' && home >= 0) is_sound = fchdir(home) == 0;
        if (is_sound) measure(&launch);
        kept_log_limit = launch.flags & RUN_KEEP_TREE ? launch.max_output : 0;
        launch_free(&launch);
        if (!is_sound) break;
    }
    free(frame.bytes);
    tree_end(GRACE, &unmeasured);
    return 0;
}

/* A command may stop or kill its parent. The first process only stands behind the second, to clear up after it. */
static int guard(pid_t server) {
    int status = 0;
    while (waitpid(server, &status, WUNTRACED) == server && WIFSTOPPED(status)) kill(server, SIGCONT);
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    fprintf(stderr, "it was killed by signal %d\n", WTERMSIG(status));
    tree_end(0, &(Usage){0});
    return 1;
}

int main(int count, char **arguments) {
    const char *cpus = count == 3 && !strcmp(arguments[1], "--cpus") ? arguments[2] : NULL;
    if (count != 1 && !cpus) {
        fputs("usage: probe [--cpus LIST]\n", stderr);
        return 2;
    }
    prctl(PR_SET_NAME, "trial-probe"); /* not "tare", so that `pkill -9 tare` leaves it to end the trial */
    block_signals();
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t server = fork();
    if (server < 0) perror("fork");
    return server < 0 ? 1 : server ? guard(server) : serve(cpus);
}
