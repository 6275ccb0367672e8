/* How many pairs a verdict takes on recorded noise, with bets at close looks and with ranks at looks that double.
   Ranks at closer looks saved only 5% of the pairs, since each look takes a share of the level.
   Usage: build/tests/looks [ROUNDS] < TIMES, where TIMES has the times of consecutive runs of one job, one on a line.
 */
#include "recording.h"

static const double EFFECTS[] = {1, 1.02, 1.03, 1.05, 1.1};

static void replay(const Design *design, double effect, long rounds) {
    double pairs = 0, worse = 0, same = 0;
    rewind_recording(); /* Both designs meet the same windows and the same coins. */
    for (long round = 0; round < rounds; round++) {
        double values[2][MOST_PAIRS];
        deal_pairs(values);
        for (size_t pair = 0; pair < MOST_PAIRS; pair++) values[1][pair] *= effect;
        Estimate estimate = stats_paired(values[0], values[1], MOST_PAIRS, design, true);
        pairs += (double)estimate.pairs;
        worse += verdict_of(estimate.evidence) == VERDICT_WORSE;
        same += verdict_of(estimate.evidence) == VERDICT_SAME;
    }
    printf("%-6s %5.0f%% %6.1f %5.1f%% %5.1f%%\n", design->is_sequential ? "bets" : "ranks", 100 * (effect - 1),
           pairs / (double)rounds, 100 * worse / (double)rounds, 100 * same / (double)rounds);
}

int main(int count, char **arguments) {
    long rounds = read_recording(count, arguments);
    puts("method change  pairs  worse   same");
    for (size_t i = 0; i < sizeof EFFECTS / sizeof *EFFECTS; i++) {
        Design design = {.threshold = 0.02, .comparisons = 1, .least = 10, .most = MOST_PAIRS};
        replay(&design, EFFECTS[i], rounds);
        design.is_sequential = true;
        replay(&design, EFFECTS[i], rounds);
    }
    return 0;
}
