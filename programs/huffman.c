// Builds a Huffman code, packs a message with it and unpacks it again: a tree in arrays, and bit streams.
#include "benchmark.h"

enum { SYMBOLS = 48, NODES = 2 * SYMBOLS - 1, ROOT = NODES - 1, LENGTH = 2000 };

static struct node {
    unsigned weight;
    uint8_t parent, children[2];
} nodes[NODES];

static uint8_t message[LENGTH], packed[LENGTH];
static unsigned position;

static int adopt_lightest(int parent) {
    int lightest = -1;
    for (int i = 0; i < parent; i++)
        if (!nodes[i].parent && (lightest < 0 || nodes[i].weight < nodes[lightest].weight)) lightest = i;
    nodes[lightest].parent = parent;
    nodes[parent].weight += nodes[lightest].weight;
    return lightest;
}

static void pack(int node) {
    if (node == ROOT) return;
    int parent = nodes[node].parent;
    pack(parent);
    packed[position / 8] |= (nodes[parent].children[1] == node) << position % 8;
    position++;
}

static int unpack(void) {
    int node = ROOT;
    for (; node >= SYMBOLS; position++) node = nodes[node].children[packed[position / 8] >> position % 8 & 1];
    return node;
}

int main(void) {
    for (int i = 0; i < LENGTH; i++) {
        unsigned bits = next_random();
        message[i] = (bits & bits >> 5 & 31) + (bits >> 12);
        nodes[message[i]].weight++;
    }
    for (int parent = SYMBOLS; parent < NODES; parent++)
        for (int side = 0; side < 2; side++) nodes[parent].children[side] = adopt_lightest(parent);
    for (int i = 0; i < LENGTH; i++) pack(message[i]);
    unsigned bits = position;
    int is_right = 1;
    position = 0;
    for (int i = 0; i < LENGTH; i++) is_right &= unpack() == message[i];
    return report("bits", bits, is_right && position == bits);
}
