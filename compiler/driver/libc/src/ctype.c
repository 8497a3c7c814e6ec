#include <ctype.h>

static int is_within(int c, char first, char last) { return (unsigned)c - first <= (unsigned)(last - first); }

int isascii(int c) { return is_within(c, 0, 127); }
int isdigit(int c) { return is_within(c, '0', '9'); }
int islower(int c) { return is_within(c, 'a', 'z'); }
int isupper(int c) { return is_within(c, 'A', 'Z'); }
int isgraph(int c) { return is_within(c, '!', '~'); }
int isprint(int c) { return is_within(c, ' ', '~'); }
int isalpha(int c) { return is_within(c | ('a' - 'A'), 'a', 'z'); }
int isalnum(int c) { return isalpha(c) || isdigit(c); }
int isxdigit(int c) { return isdigit(c) || is_within(c | ('a' - 'A'), 'a', 'f'); }
int isblank(int c) { return c == ' ' || c == '\t'; }
int isspace(int c) { return c == ' ' || is_within(c, '\t', '\r'); }
int iscntrl(int c) { return isascii(c) && !isprint(c); }
int ispunct(int c) { return isgraph(c) && !isalnum(c); }

int toascii(int c) { return c & 127; }
int tolower(int c) { return isupper(c) ? c + ('a' - 'A') : c; }
int toupper(int c) { return islower(c) ? c - ('a' - 'A') : c; }
