// A kernel's table of tasks. At each tick, the one with the earliest deadline runs.
#include <stdint.h>
#include <stdio.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

struct context {
    uint32_t pc, sp;
    uint32_t saved[12];
};

struct task {
    struct context context;
    uint32_t deadline;
    uint32_t period;
    uint32_t runs;
    unsigned priority : 4, is_privileged : 1;
    char name[12];
};

struct task tasks[192];
static unsigned created;

static void create(uint32_t period, unsigned priority) {
    struct task task = {.deadline = period, .period = period, .priority = priority, .name = "worker"};
    task.context.sp = 0x8000 + 256 * created;
    tasks[created++] = task;
}

static void resume(struct context *context) {
    context->pc += 4;
    context->saved[context->pc / 4 % 12] ^= context->sp;
}

static unsigned earliest(void) {
    unsigned best = 0;
    uint32_t soonest = UINT32_MAX;
    for (unsigned i = 0; i < LENGTH(tasks); i++) {
        if (tasks[i].deadline < soonest) {
            soonest = tasks[i].deadline;
            best = i;
        }
    }
    return best;
}

int main(void) {
    while (created < LENGTH(tasks))
        create(50 + created * 37 % 400, created % 16);

    for (int tick = 0; tick < 1500; tick++) {
        struct task *next = &tasks[earliest()];
        resume(&next->context);
        next->deadline += next->period;
        next->runs++;
    }

    for (unsigned i = 0; i < LENGTH(tasks); i += 48)
        printf("%s %u at priority %d ran %u times\n", tasks[i].name, i, tasks[i].priority, (unsigned)tasks[i].runs);
    return 0;
}
