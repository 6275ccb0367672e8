/* How often the paired tests raise an alarm on recorded noise.
   Usage: build/tests/replay [ROUNDS] < TIMES, where TIMES has the times of consecutive runs of one job, one on a line.
 */
#include "recording.h"

enum { SLOW_FACTOR = 20 };

/* For the control and the treatment, the chance that a trial is very slow, and that its first attempt fails. */
typedef struct {
    const char *name;
    double slow[2], failing[2];
} Scene;

static const Scene SCENES[] = {
    {"unchanged", {0, 0}, {0, 0}},
    {"unchanged, with a tenth of all trials 20 times slower", {0.1, 0.1}, {0, 0}},
    {"unchanged, with a fifth of all first attempts failing", {0, 0}, {0.2, 0.2}},
    {"a tenth of the treatment's trials 20 times slower", {0, 0.1}, {0, 0}},
    {"a fifth of the treatment's first attempts failing", {0, 0}, {0, 0.2}},
};

static bool is_alarm(Estimate estimate) {
    Verdict verdict = verdict_of(estimate.evidence);
    return verdict == VERDICT_WORSE || verdict == VERDICT_BETTER;
}

static bool replay(const Scene *scene, double threshold) {
    double values[2][MOST_PAIRS], failures[2][MOST_PAIRS];
    deal_pairs(values);
    for (size_t pair = 0; pair < MOST_PAIRS; pair++) {
        for (size_t side = 0; side < 2; side++) {
            if (erand48(seed) < scene->slow[side]) values[side][pair] *= SLOW_FACTOR;
            failures[side][pair] = erand48(seed) < scene->failing[side];
        }
    }
    bool has_failures = scene->failing[1] > 0;
    Design design = {.threshold = threshold,
                     .comparisons = has_failures ? 2 : 1,
                     .least = 10,
                     .most = MOST_PAIRS,
                     .is_sequential = true};
    if (is_alarm(stats_paired(values[0], values[1], MOST_PAIRS, &design, true))) return true;
    return has_failures && is_alarm(stats_paired_failures(failures[0], failures[1], MOST_PAIRS, &design, true));
}

int main(int count, char **arguments) {
    long rounds = read_recording(count, arguments);
    printf("Percent of %ld rounds with `better` or `worse`, at thresholds of 0%% and 2%%:\n", rounds);
    for (size_t i = 0; i < sizeof SCENES / sizeof *SCENES; i++) {
        double alarms[2] = {0};
        for (long round = 0; round < rounds; round++) {
            alarms[0] += replay(&SCENES[i], 0);
            alarms[1] += replay(&SCENES[i], 0.02);
        }
        printf("%5.1f %5.1f  %s\n", 100 * alarms[0] / (double)rounds, 100 * alarms[1] / (double)rounds, SCENES[i].name);
    }
    return 0;
}
