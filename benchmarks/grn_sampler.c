/* A plain entropic sampler of GRNs, as a careful researcher would write it: an edge list, doubles and exp.
 * Usage: grn_sampler GENES EDGES PROPOSALS, with 100 values of log10 Omega on standard input.
 * Prints the seconds that the proposals took, then the histogram. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BINS = 100, MOST = 128, LONGEST = 1000 };
static const double BETA = 2, TOLERANCE = 1e-8;
static int genes, edges, source[MOST * MOST], target[MOST * MOST];
static double sign[MOST * MOST];
static char linked[MOST][MOST];

/* The output's fixed point, or else its mean over the second half of the steps. */
static double output(double input) {
    double x[MOST], u[MOST], sum = 0;
    for (int i = 0; i < genes; i++) x[i] = 0.5;
    for (int step = 0; step < LONGEST; step++) {
        for (int i = 0; i < genes; i++) u[i] = 0;
        u[0] = input;
        for (int e = 0; e < edges; e++) u[target[e]] += sign[e] * x[source[e]];
        double moved = 0;
        for (int i = 0; i < genes; i++) {
            double next = 1 / (1 + exp(-BETA * u[i])), change = fabs(next - x[i]);
            if (change > moved) moved = change;
            x[i] = next;
        }
        if (moved < TOLERANCE) return x[genes - 1];
        if (step >= LONGEST / 2) sum += x[genes - 1];
    }
    return sum / (LONGEST / 2);
}

static int fitness_bin(void) {
    int bin = (int)(BINS * fabs(output(0) - output(1)));
    return bin < BINS ? bin : BINS - 1;
}

static void place(int e) {
    do {
        source[e] = (int)(drand48() * genes);
        target[e] = (int)(drand48() * genes);
    } while (linked[target[e]][source[e]]);
    linked[target[e]][source[e]] = 1;
    sign[e] = drand48() < 0.5 ? 1 : -1;
}

int main(int count, char **arguments) {
    if (count != 4) return 2;
    genes = atoi(arguments[1]);
    edges = atoi(arguments[2]);
    long proposals = atol(arguments[3]), histogram[BINS] = {0};
    double log10_omega[BINS];
    for (int bin = 0; bin < BINS; bin++)
        if (scanf("%lf", &log10_omega[bin]) != 1) return 2;
    srand48(1);
    for (int e = 0; e < edges; e++) place(e);
    int here = fitness_bin();
    clock_t start = clock();
    for (long done = 0; done < proposals; done++) {
        int e = (int)(drand48() * edges), old_source = source[e], old_target = target[e];
        double old_sign = sign[e];
        linked[old_target][old_source] = 0;
        place(e);
        int there = fitness_bin();
        if (there == here || drand48() < pow(10, log10_omega[here] - log10_omega[there])) {
            here = there;
        } else {
            linked[target[e]][source[e]] = 0;
            linked[old_target][old_source] = 1;
            source[e] = old_source, target[e] = old_target, sign[e] = old_sign;
        }
        histogram[here]++;
    }
    printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    for (int bin = 0; bin < BINS; bin++) printf("%ld ", histogram[bin]);
    return 0;
}
