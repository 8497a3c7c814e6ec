// The compiler calls this wherever a `long double` is passed through `...`. No other library has it.
void __long_double_needs_isakit_to_link(void) {}
