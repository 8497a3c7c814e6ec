#pragma once
#include <string.h>

void bzero(void *, size_t), bcopy(const void *, void *, size_t);
int bcmp(const void *, const void *, size_t);
