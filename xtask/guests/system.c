/* The process's first stack frame, and each system call with its errors. */
#include "guest.h"

int main(int count, char **arguments) {
    report(count);
    report(arguments[0] != 0 && arguments[1] == 0);

    char text[5];
    for (long length; (length = system_call(SYS_READ, 0, (long)text, sizeof text)) > 0;)
        system_call(SYS_WRITE, 1, (long)text, length);

    u8 *heap = (u8 *)system_call(SYS_BRK, 0, 0, 0);
    report((u8 *)system_call(SYS_BRK, (long)heap + 100000, 0, 0) - heap);
    report(heap[99999]++);
    report(heap[99999]);

    report(-system_call(SYS_WRITE, 99, (long)text, 1));
    report(-system_call(SYS_READ, 99, (long)text, 1));
    report(-system_call(SYS_WRITE, 1, 16, 1));
    report(-system_call(4000, 0, 0, 0));
    system_call(SYS_WRITE, 2, (long)"done\n", 5);
    return system_call(SYS_EXIT_GROUP, 256 + 42, 0, 0);
}
