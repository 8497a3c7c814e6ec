#include <signal.h>
#include <stdlib.h>

#include "system.h"

void __run_exit_handlers(void);
void __run_abort_handler(void);

void _Exit(int status) { __isakit_exit(status); }

void exit(int status) {
    __run_exit_handlers();
    __isakit_exit(status);
}

// The status is the one that a shell shows for a process which the signal ended.
void abort(void) {
    __run_abort_handler();
    __isakit_exit(128 + SIGABRT);
}

char *getenv(const char *name __attribute__((unused))) { return NULL; }

int system(const char *command) { return command ? -1 : 0; }
