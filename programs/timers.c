// An event loop with periodic and passing timers: linked lists, the heap, and calls through pointers.
#include <stdlib.h>

#include "benchmark.h"

enum { TASKS = 12, END = 3000 };

struct timer {
    struct timer *next;
    unsigned due;
    int task;
    void (*action)(int task);
};

static struct timer *timers;
static unsigned now, requests[TASKS], replies[TASKS];

static void after(unsigned delay, void (*action)(int), int task) {
    struct timer *timer = malloc(sizeof *timer), **link = &timers;
    if (!timer) abort();
    while (*link && (*link)->due <= now + delay) link = &(*link)->next;
    *timer = (struct timer){*link, now + delay, task, action};
    *link = timer;
}

static unsigned period(int task) { return 20 + 7 * task; }

static void reply(int task) { replies[task]++; }

static void request(int task) {
    requests[task]++;
    after(next_random() & 127, reply, task);
    if (now + period(task) <= END) after(period(task), request, task);
}

int main(void) {
    uint32_t checksum = 0;
    int is_right = 1;
    for (int task = 0; task < TASKS; task++) after(period(task), request, task);
    while (timers) {
        struct timer *timer = timers;
        timers = timer->next;
        is_right &= timer->due >= now;
        now = timer->due;
        timer->action(timer->task);
        checksum = mixed(checksum, timer->task);
        free(timer);
    }
    for (int task = 0; task < TASKS; task++)
        is_right &= requests[task] == END / period(task) && replies[task] == requests[task];
    return report("order", checksum, is_right);
}
