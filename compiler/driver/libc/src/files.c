// A guest has no files, and its streams have neither positions nor buffers to choose.
#include <errno.h>
#include <fcntl.h>

#include "stream.h"

#define UNUSED __attribute__((unused))

static int fail(int cause) {
    errno = cause;
    return -1;
}

int feof(FILE *stream) { return stream->has_ended; }
int ferror(FILE *stream) { return stream->has_failed; }
void clearerr(FILE *stream) { stream->has_ended = stream->has_failed = 0; }
int fileno(FILE *stream) { return stream->descriptor == CLOSED ? fail(EBADF) : stream->descriptor; }
int fflush(FILE *stream UNUSED) { return 0; }
int setvbuf(FILE *stream UNUSED, char *buffer UNUSED, int mode, size_t size UNUSED) { return (unsigned)mode > _IONBF; }
void setbuf(FILE *stream UNUSED, char *buffer UNUSED) {}

int fclose(FILE *stream) {
    if (fileno(stream) < 0) return EOF;
    stream->descriptor = CLOSED;
    return 0;
}

FILE *fopen(const char *path UNUSED, const char *mode UNUSED) { return fail(ENOENT), NULL; }

FILE *freopen(const char *path, const char *mode, FILE *stream) {
    return path ? fclose(stream), fopen(path, mode) : stream;
}

int open(const char *path UNUSED, int flags UNUSED, ...) { return fail(ENOENT); }
FILE *tmpfile(void) { return fail(ENOENT), NULL; }
char *tmpnam(char *name UNUSED) { return NULL; }
int remove(const char *path UNUSED) { return fail(ENOENT); }
int rename(const char *from UNUSED, const char *to UNUSED) { return fail(ENOENT); }

long ftell(FILE *stream UNUSED) { return fail(ESPIPE); }
int fseek(FILE *stream UNUSED, long offset UNUSED, int origin UNUSED) { return fail(ESPIPE); }
int fgetpos(FILE *stream UNUSED, fpos_t *position UNUSED) { return fail(ESPIPE); }
int fsetpos(FILE *stream UNUSED, const fpos_t *position UNUSED) { return fail(ESPIPE); }
void rewind(FILE *stream) { clearerr(stream); }
