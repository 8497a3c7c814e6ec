// A test prints nothing but the checks that fail.
#include <errno.h>
#include <stdio.h>
#include <string.h>

static void check(int holds, int line) {
    if (!holds) printf("line %d\n", line);
}

#define CHECK(condition) check(!!(condition), __LINE__)
#define SAME(left, right) CHECK(!strcmp(left, right))
#define FAILS(condition, cause) (errno = 0, CHECK((condition) && errno == cause))
