// Shortest paths over a terrain, checked against the condition that defines them: a binary heap and struct copies.
#include "benchmark.h"

enum { SIDE = 24, CELLS = SIDE * SIDE, SEARCHES = 3, FAR = 30000 };

struct entry {
    int distance, cell;
};

static uint8_t cost[CELLS];
static int distance[CELLS], queued;
static struct entry queue[CELLS + 1];

static void push(struct entry entry) {
    int place = ++queued;
    for (; place > 1 && queue[place / 2].distance > entry.distance; place /= 2) queue[place] = queue[place / 2];
    queue[place] = entry;
}

static struct entry pop(void) {
    struct entry nearest = queue[1], last = queue[queued--];
    int place = 1;
    for (int child; (child = 2 * place) <= queued; place = child) {
        if (child < queued && queue[child + 1].distance < queue[child].distance) child++;
        if (queue[child].distance >= last.distance) break;
        queue[place] = queue[child];
    }
    queue[place] = last;
    return nearest;
}

// The terrain wraps around.
static int neighbour(int cell, int direction) {
    static const int steps[] = {1, SIDE, CELLS - 1, CELLS - SIDE};
    cell += steps[direction];
    return cell < CELLS ? cell : cell - CELLS;
}

static void search(int start) {
    for (int cell = 0; cell < CELLS; cell++) distance[cell] = FAR;
    push((struct entry){distance[start] = 0, start});
    while (queued) {
        struct entry here = pop();
        for (int direction = 0; direction < 4; direction++) {
            int next = neighbour(here.cell, direction), through = here.distance + cost[next];
            if (through < distance[next]) push((struct entry){distance[next] = through, next});
        }
    }
}

static int is_shortest(int cell) {
    int least = FAR;
    for (int direction = 0; direction < 4; direction++)
        if (distance[neighbour(cell, direction)] < least) least = distance[neighbour(cell, direction)];
    return distance[cell] == least + cost[cell];
}

int main(void) {
    for (int cell = 0; cell < CELLS; cell++) cost[cell] = 1 + (next_random() & 63);
    uint32_t checksum = 0;
    int is_right = 1;
    for (int round = 0; round < SEARCHES; round++) {
        int start = next_random() % CELLS;
        search(start);
        for (int cell = 0; cell < CELLS; cell++) {
            is_right &= cell == start || is_shortest(cell);
            checksum = mixed(checksum, distance[cell]);
        }
    }
    return report("distances", checksum, is_right);
}
