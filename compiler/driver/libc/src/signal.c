// Only `raise` and `abort` send signals: a fault ends the run.
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

static void (*handlers[SIGTERM + 1])(int);

static int is_signal(int number) {
    if (number > 0 && number <= SIGTERM) return 1;
    errno = EINVAL;
    return 0;
}

void (*signal(int number, void (*handler)(int)))(int) {
    if (!is_signal(number)) return SIG_ERR;
    void (*previous)(int) = handlers[number];
    handlers[number] = handler;
    return previous;
}

int raise(int number) {
    if (!is_signal(number)) return -1;
    if (handlers[number] == SIG_DFL) _Exit(128 + number);
    if (handlers[number] != SIG_IGN) signal(number, SIG_DFL)(number);
    return 0;
}

void __run_abort_handler(void) { raise(SIGABRT); }
