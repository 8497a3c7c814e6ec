#include <setjmp.h>

#include "system.h"

void longjmp(jmp_buf buffer, int value) { __long_jump(buffer, value ? value : 1); }
