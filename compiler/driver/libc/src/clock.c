#include <time.h>

#include "system.h"

clock_t clock(void) { return __isakit_cycles(); }

// The machine starts at the epoch, so that every run is the same.
time_t time(time_t *place) {
    time_t now = clock() / CLOCKS_PER_SEC;
    return place ? *place = now : now;
}

int timespec_get(struct timespec *place, int base) {
    if (base != TIME_UTC) return 0;
    clock_t now = clock();
    place->tv_sec = now / CLOCKS_PER_SEC;
    place->tv_nsec = now % CLOCKS_PER_SEC * (1000000000 / CLOCKS_PER_SEC);
    return base;
}

double difftime(time_t later, time_t earlier) {
    return later < earlier ? -difftime(earlier, later) : (double)((unsigned long long)later - earlier);
}
