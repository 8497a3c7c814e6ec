int putchar(int character) {
    __isakit_putchar(character);
    return (unsigned char)character;
}
