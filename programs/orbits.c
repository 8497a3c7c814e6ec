// Planets around a star, whose energy must be conserved: arithmetic on doubles, and square roots.
#include <math.h>

#include "benchmark.h"

enum { BODIES = 3, STEPS = 24 };

static struct body {
    double mass, place[2], speed[2];
} bodies[BODIES] = {{1, {0, 0}, {0, 0}}, {0.001, {1, 0}, {0, 1}}, {0.003, {0, -2.5}, {0.6, 0.05}}};

static double separation(const struct body *a, const struct body *b, double gap[2]) {
    for (int axis = 0; axis < 2; axis++) gap[axis] = b->place[axis] - a->place[axis];
    return sqrt(gap[0] * gap[0] + gap[1] * gap[1]);
}

static void drift(double time) {
    for (struct body *a = bodies; a != bodies + BODIES; a++)
        for (int axis = 0; axis < 2; axis++) a->place[axis] += a->speed[axis] * time;
}

static void attract(double time) {
    for (struct body *a = bodies; a != bodies + BODIES; a++) {
        for (struct body *b = bodies; b != a; b++) {
            double gap[2], length = separation(a, b, gap), pull = time / (length * length * length);
            for (int axis = 0; axis < 2; axis++) {
                a->speed[axis] += gap[axis] * pull * b->mass;
                b->speed[axis] -= gap[axis] * pull * a->mass;
            }
        }
    }
}

static double energy(void) {
    double total = 0, gap[2];
    for (struct body *a = bodies; a != bodies + BODIES; a++) {
        total += a->mass * (a->speed[0] * a->speed[0] + a->speed[1] * a->speed[1]) / 2;
        for (struct body *b = bodies; b != a; b++) total -= a->mass * b->mass / separation(a, b, gap);
    }
    return total;
}

int main(void) {
    double before = energy();
    for (int step = 0; step < STEPS; step++) {
        drift(0.025);
        attract(0.05);
        drift(0.025);
    }
    return report("height", bodies[1].place[1] * 1e9, fabs(energy() / before - 1) < 1e-4);
}
