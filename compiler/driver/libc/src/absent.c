// What takes the place of a part of the library that the program cannot need. The compiler turns to this file last.
void __run_exit_handlers(void) {}
void __run_abort_handler(void) {}
