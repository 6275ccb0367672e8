/* A program for the tests of counts and profiles. Usage: work MIXES FOLDS [fork], in thousands of rounds. With the
   third word it ends by forking three idle children and becoming `true`. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile unsigned state = 1;

__attribute__((noinline)) static void mix_bits(long rounds) {
    for (long i = 0; i < rounds; i++) state = state * 31 + 7;
}

__attribute__((noinline)) static void fold_bits(long rounds) {
    for (long i = 0; i < rounds; i++) state = state * 33 + 5;
}

int main(int count, char **arguments) {
    if (count < 3) return 2;
    mix_bits(1000 * strtol(arguments[1], NULL, 10));
    fold_bits(1000 * strtol(arguments[2], NULL, 10));
    if (count == 3) return 0;
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) _exit(0);
        wait(NULL);
    }
    return execl("/bin/true", "true", (char *)NULL);
}
