#pragma once
#include <stdarg.h>

// The body of a function that hands what follows its `format` to a call, as `arguments`.
#define FORWARD(call)            \
    va_list arguments;           \
    va_start(arguments, format); \
    int result = call;           \
    va_end(arguments);           \
    return result
