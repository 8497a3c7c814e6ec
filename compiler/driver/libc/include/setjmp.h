#pragma once

typedef long long jmp_buf[8];

#define setjmp(buffer) __builtin_setjmp(buffer)
_Noreturn void longjmp(jmp_buf, int);
