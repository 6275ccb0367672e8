#include "unit.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "probe/tree.h"

TEST(both_ways_of_listing_find_a_daemon_and_the_tree_ends) {
    int ready[2];
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1) | pipe(ready), 0);
    pid_t child = fork();
    if (!child) {
        prctl(PR_SET_NAME, "a) S 1 (b");
        if (!fork() && setsid() > 0 && write(ready[1], ".", 1) != 1) _exit(1);
        sleep(30);
        _exit(0);
    }
    assert_int_equal(read(ready[0], &(char){0}, 1), 1);
    Tree trees[] = {tree_list(getpid()), tree_list_slowly(getpid())};
    for (size_t i = 0; i < COUNT_OF(trees); i++) {
        assert_int_equal(trees[i].count, 2);
        assert_true(trees[i].members[0].id == child && trees[i].members[1].parent == child);
        free(trees[i].members);
    }
    Usage usage = {0};
    assert_true(tree_end(0, &usage) && usage.peak > 0);
    assert_int_equal(tree_reap(&usage, NULL), -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(both_ways_of_listing_find_a_daemon_and_the_tree_ends)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
