/* The least that starting a process can cost: prints the seconds that each of 1,500 runs of /bin/true took. */
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { RUNS = 1500 };

static double run_once(void) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (vfork() == 0) { // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        execl("/bin/true", "true", NULL);
        _exit(127);
    }
    wait(NULL);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
}

int main(void) {
    static double seconds[RUNS];
    for (int i = 0; i < RUNS; i++) seconds[i] = run_once();
    for (int i = 0; i < RUNS; i++) printf("%.9f\n", seconds[i]);
    return 0;
}
