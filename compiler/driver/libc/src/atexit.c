#include <stdlib.h>

#include "system.h"

enum { MOST_HANDLERS = 32 };

static struct handlers {
    int count;
    void (*functions[MOST_HANDLERS])(void);
} usual, quick;

static int add(struct handlers *handlers, void (*function)(void)) {
    if (handlers->count == MOST_HANDLERS) return -1;
    handlers->functions[handlers->count++] = function;
    return 0;
}

static void run(struct handlers *handlers) {
    while (handlers->count) handlers->functions[--handlers->count]();
}

int atexit(void (*function)(void)) { return add(&usual, function); }

int at_quick_exit(void (*function)(void)) { return add(&quick, function); }

void __run_exit_handlers(void) { run(&usual); }

void quick_exit(int status) {
    run(&quick);
    _Exit(status);
}
