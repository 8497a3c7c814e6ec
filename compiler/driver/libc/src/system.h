// What the compiler provides for every machine, in that machine's way.
#pragma once

#ifdef __isakit__
#define __long_jump __builtin_longjmp
#else
// Declared so that other compilers can check the library.
_Noreturn void __long_jump(void *, int);
void __isakit_putchar(int);
int __isakit_getchar(void);
_Noreturn void __isakit_exit(int);
unsigned long __isakit_cycles(void);
long __isakit_syscall(long number, long, long, long);
enum { __NR_read = 0, __NR_write = 1, __NR_brk = 12 };
#endif
