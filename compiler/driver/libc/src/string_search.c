#include <string.h>

char *strchr(const char *text, int wanted) {
    for (; *text != (char)wanted; text++)
        if (!*text) return NULL;
    return (char *)text;
}

char *strrchr(const char *text, int wanted) {
    const char *last = NULL;
    do {
        if (*text == (char)wanted) last = text;
    } while (*text++);
    return (char *)last;
}

char *strstr(const char *text, const char *wanted) {
    for (;; text++) {
        size_t same = 0;
        while (wanted[same] && wanted[same] == text[same]) same++;
        if (!wanted[same]) return (char *)text;
        if (!text[same]) return NULL;
    }
}

static size_t span(const char *text, const char *set, int is_inside) {
    size_t length = 0;
    while (text[length] && (strchr(set, text[length]) != NULL) == is_inside) length++;
    return length;
}

size_t strspn(const char *text, const char *set) { return span(text, set, 1); }

size_t strcspn(const char *text, const char *set) { return span(text, set, 0); }

char *strpbrk(const char *text, const char *set) {
    text += strcspn(text, set);
    return *text ? (char *)text : NULL;
}

char *strtok_r(char *text, const char *separators, char **rest) {
    if (!text && !(text = *rest)) return NULL;
    text += strspn(text, separators);
    *rest = strpbrk(text, separators);
    if (*rest) *(*rest)++ = 0;
    return *text ? text : NULL;
}

char *strtok(char *text, const char *separators) {
    static char *rest;
    return strtok_r(text, separators, &rest);
}
