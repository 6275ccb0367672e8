#include "stats/costs.h"

#include <math.h>

#include "stats/summary.h"

#define ALPHA 0.05

/* The chance that |t| is below `bound`. For whole degrees of freedom it is a finite series in the angle. */
static double student_within(double bound, size_t freedom) {
    double angle = atan(bound / sqrt((double)freedom)), cosine = cos(angle);
    bool is_odd = freedom % 2;
    double term = is_odd ? cosine : 1, sum = 0;
    for (size_t power = is_odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum;
}

double student_bound(double chance, size_t freedom) {
    enum { HALVINGS = 60 };
    double low = 0, high = M_PI_2; /* The angle is bounded, where t is not. */
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        if (1 - student_within(tan(middle), freedom) > chance) low = middle;
        else high = middle;
    }
    return tan(high);
}

CostChange stats_cost_change(const double *control, const double *treatment, size_t pairs, ScaleError scale,
                             size_t tests) {
    double count = (double)pairs;
    CostChange found = {stats_sum(control, pairs) / count, stats_sum(treatment, pairs) / count, NAN, NAN};
    if (pairs < 2) return found;
    double change = found.treatment - found.control, squares = 0;
    for (size_t i = 0; i < pairs; i++) squares += pow(treatment[i] - control[i] - change, 2);
    double own = squares / (count - 1) / count, shared = pow(scale.relative_error * found.treatment, 2);

    /* Satterthwaite's degrees of freedom, for a sum of two variances. */
    double freedom = count - 1;
    if (shared > 0)
        freedom = pow(own + shared, 2) / (own * own / (count - 1) + shared * shared / (double)(scale.pairs - 1));
    double margin = sqrt(own + shared) * student_bound(ALPHA / (double)tests, (size_t)fmax(freedom, 1));
    found.low = change - margin;
    found.high = change + margin;
    return found;
}
