// There is no guard: each inclusion looks at NDEBUG again.
#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) ((condition) ? (void)0 : __assertion_failed(#condition, __FILE__, __LINE__, __func__))
#endif
#define static_assert _Static_assert

_Noreturn void __assertion_failed(const char *, const char *, unsigned, const char *);
