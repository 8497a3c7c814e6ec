#pragma once
#include <stddef.h>

typedef ptrdiff_t ssize_t;
typedef long off_t;
