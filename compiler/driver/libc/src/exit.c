void exit(int status) {
    __isakit_exit(status);
}

// The status that a shell reports for SIGABRT.
void abort(void) {
    __isakit_exit(134);
}
