// What start-up code passes to `main`. The null pointer is also the empty environment.

static char name[] = "program";

char *__argv[] = {name, 0};
