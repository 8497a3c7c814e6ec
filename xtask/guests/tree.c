/* Chasing pointers: insertions into a treap, and searches of it. */
#include "guest.h"

#define COUNT 500

typedef struct Node {
    struct Node *children[2];
    u32 key, priority;
} Node;

static Node *insert(Node *root, Node *node) {
    if (!root) return node;
    int side = node->key > root->key;
    Node *child = root->children[side] = insert(root->children[side], node);
    if (child->priority <= root->priority) return root;
    root->children[side] = child->children[!side];
    child->children[!side] = root;
    return child;
}

static NOINLINE u32 depth_of(const Node *node, u32 key) {
    u32 depth = 0;
    for (; node && node->key != key; depth++) node = node->children[key > node->key];
    return depth;
}

int main(void) {
    static Node pool[COUNT];
    u32 hash = 0;
    for (u32 round = 0; round < SIZE; round++) {
        Node *root = 0;
        for (Node *node = pool; node < pool + COUNT; node++) {
            *node = (Node){.key = next_random() % 4096};
            node->priority = next_random();
            root = insert(root, node);
        }
        for (u32 key = 0; key < 4096; key += 5) hash = mix(hash, depth_of(root, key));
    }
    return report(hash);
}
