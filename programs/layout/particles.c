// Particles fall and bounce. Each step moves them all, and needs nothing of how they are drawn.
#include <stdio.h>

#define COUNT 300
#define STEPS 200
#define GRAVITY 3

struct particle {
    int x, height;   /* in 1/256 of a pixel */
    int speed;       /* upwards */
    int mass, radius;
    unsigned char colour[4];
    int born, lifetime;
    char sprite[32];
};

static struct particle particles[COUNT];

static unsigned next_random(void) {
    static unsigned state = 1;
    state = state * 1103515245u + 12345u;
    return state >> 16;
}

static void spawn(struct particle *p, int number) {
    p->x = next_random() % 640 * 256;
    p->height = next_random() % 480 * 256;
    p->speed = 0;
    p->mass = 1 + number % 7;
    p->radius = 2 + number % 3;
    p->colour[number % 3] = 255;
    p->born = number;
    p->lifetime = 1000;
    p->sprite[0] = 'a' + number % 26;
}

static void step(void) {
    for (int i = 0; i < COUNT; i++) {
        particles[i].speed -= GRAVITY;
        particles[i].height += particles[i].speed;
        if (particles[i].height < 0) { // it bounces
            particles[i].height = -particles[i].height;
            particles[i].speed = -particles[i].speed;
        }
    }
}

int main(void) {
    for (int i = 0; i < COUNT; i++)
        spawn(&particles[i], i);
    for (int t = 0; t < STEPS; t++)
        step();

    int energy = 0, highest = 0;
    for (int i = 0; i < COUNT; i++) {
        energy += particles[i].mass * (particles[i].height / 256);
        if (particles[i].height > particles[highest].height)
            highest = i;
    }
    printf("energy %d, highest is %s at x = %d\n", energy, particles[highest].sprite, particles[highest].x / 256);
    return 0;
}
