// What stands in for the parts of the library that a program cannot need. The compiler turns to this file last.

struct printer;
struct __stream;

// Unless the program reaches `atexit`.
void __run_exit_handlers(void) {}

// Unless it reaches `signal` or `raise`.
void __run_abort_handler(void) {}

// Unless it passes a float through `...`.
void __format_float(struct printer *p __attribute__((unused)), int is_long __attribute__((unused))) {}

// Unless it reaches `stdin`, the only stream that can be read.
int __next_input(struct __stream *stream __attribute__((unused)), int takes __attribute__((unused))) { return -1; }
