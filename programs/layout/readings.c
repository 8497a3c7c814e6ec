// A weather station's log. For each threshold, how many hours were warmer than that?
#include <stdio.h>

#define DAYS 30
#define HOURS 24

struct reading {
    long long time;
    short temperature; /* in tenths of a degree */
    short humidity;
    int pressure;
    struct { short speed, direction; } wind;
    int rain;
    char remark[16];
};

int main(void) {
    static struct reading log[DAYS][HOURS];

    for (int day = 0; day < DAYS; day++) {
        for (int hour = 0; hour < HOURS; hour++) {
            int sun = hour < 14 ? hour : 28 - hour;
            log[day][hour].time = 1700000000LL + 3600 * (day * HOURS + hour);
            log[day][hour].temperature = 40 + 9 * sun + day * 53 % 70;
            log[day][hour].humidity = 90 - 2 * sun;
            log[day][hour].pressure = 101300 + day * 17 % 900;
            log[day][hour].wind.speed = (day + hour) % 20;
        }
    }

    for (int threshold = 40; threshold < 240; threshold++) {
        int warmer = 0;
        for (int day = 0; day < DAYS; day++)
            for (int hour = 0; hour < HOURS; hour++)
                warmer += log[day][hour].temperature > threshold;
        if (threshold % 40 == 0)
            printf("%d hours above %d degrees\n", warmer, threshold / 10);
    }
    printf("the last wind was %d m/s\n", log[DAYS - 1][HOURS - 1].wind.speed);
    return 0;
}
