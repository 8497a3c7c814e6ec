#include "twin.h"

enum { INSERTIONS = 2000000, KEYS = 32768, POOL = 32768 };

typedef struct Node {
    struct Node *left, *right;
    u16 key, count;
} Node;

static Node pool[POOL], *root;
static u64 used;

static Node **link_for(u16 key) {
    Node **link = &root;
    while (*link && (*link)->key != key) link = key < (*link)->key ? &(*link)->left : &(*link)->right;
    return link;
}

static void insert(u16 key) {
    Node **link = link_for(key);
    if (!*link) {
        pool[used] = (Node){.key = key};
        *link = &pool[used++];
    }
    (*link)->count++;
}

static u64 height(Node *node) {
    if (!node) return 0;
    u64 left = height(node->left), right = height(node->right);
    return 1 + (left > right ? left : right);
}

static u16 digest(Node *node, u16 so_far) {
    if (!node) return so_far;
    so_far = digest(node->left, so_far);
    return digest(node->right, (u16)(so_far << 3 | so_far >> 13) + (node->key ^ node->count));
}

int main(void) {
    u16 state = 1;
    for (i64 i = 0; i < INSERTIONS; i++) {
        state ^= state << 7;
        state ^= state >> 9;
        state ^= state << 8;
        insert(state & (KEYS - 1));
    }
    print(used);
    print(height(root));
    i64 found = 0;
    for (u16 key = 0; key < KEYS; key += 3) found += *link_for(key) != 0;
    print(found);
    print(digest(root, 0));
}
