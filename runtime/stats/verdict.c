#include "stats/verdict.h"

#include <math.h>

Evidence evidence_of_shift(double shift, double threshold, const Design *design) {
    return (Evidence){.worsening = design->is_higher_better ? -shift : shift, .threshold = threshold};
}

/* A threshold of 0% still needs some change. */
bool evidence_reaches_threshold(Evidence evidence) {
    return evidence.worsening != 0 && fabs(evidence.worsening) >= evidence.threshold;
}

Verdict verdict_of(Evidence evidence) {
    if (evidence.is_sure && evidence_reaches_threshold(evidence)) {
        if (evidence.worsening < 0) return VERDICT_BETTER;
        if (evidence.needs_confirmation) return VERDICT_SUSPECT;
        return VERDICT_WORSE;
    }
    if (evidence.is_negligible) return VERDICT_SAME;
    return VERDICT_INCONCLUSIVE;
}

const char *verdict_name(Verdict verdict) {
    static const char *const names[] = {
        [VERDICT_INCONCLUSIVE] = "inconclusive",
        [VERDICT_SAME] = "same",
        [VERDICT_BETTER] = "better",
        [VERDICT_WORSE] = "worse",
        [VERDICT_SUSPECT] = "suspect",
    };
    return names[verdict];
}
