// A bank's accounts, on the heap. Each transfer finds two of them by number, with a linear search.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    unsigned number;
    char owner[24];
    char address[40];
    int balance;
    int overdraft;
    unsigned transfers;
} Account;

static int find(const Account *accounts, int count, unsigned number);

static void transfer(Account *from, Account *to, int amount) {
    if (from->balance + from->overdraft < amount)
        return;
    from->balance -= amount;
    to->balance += amount;
    from->transfers++;
}

static int find(const Account *accounts, int count, unsigned number) {
    for (int i = 0; i < count; i++)
        if (accounts[i].number == number)
            return i;
    return -1;
}

static unsigned number_of(int customer) { return 100000u + customer * 7919u % 90001u; }

int main(void) {
    const int count = 400;
    Account *accounts = calloc(count, sizeof *accounts);
    if (accounts == NULL) {
        puts("out of memory");
        return 1;
    }
    for (int i = 0; i < count; i++) {
        accounts[i].number = number_of(i);
        strcpy(accounts[i].owner, i % 2 ? "Ada" : "Grace");
        accounts[i].balance = 1000;
        accounts[i].overdraft = i % 5 * 100;
    }

    for (int day = 0; day < 600; day++) {
        int from = find(accounts, count, number_of(day * 31 % count));
        int to = find(accounts, count, number_of(day * day % count));
        if (from >= 0 && to >= 0)
            transfer(&accounts[from], &accounts[to], 50 + day);
    }

    Account *richest = accounts;
    for (Account *a = accounts; a < accounts + count; a++)
        if (a->balance > richest->balance)
            richest = a;
    printf("%s has %d in account %u\n", richest->owner, richest->balance, richest->number);
    free(accounts);
    return 0;
}
